import { randomUUID } from 'node:crypto';
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, vi } from 'vitest';
import type { Api } from '../support/api.js';
import { DAILY, payments, paymentsCsv } from '../support/people.example.js';
import { projectFiles } from '../support/projects.js';
import { filesWith } from '../support/stored.bytes.js';
import type { Random } from './workload.js';

const DATES = { from: '2026-01-01', to: '2026-01-02' };
const PATIENCE = { timeout: 180_000, interval: 250 };

/** The refusals that a change may fairly meet. After any other answer it is sent again. */
const REFUSALS = ['not_rewindable', 'version_expired', 'table_not_found'];

interface Payment {
  id: number;
  email: string;
  amount: number;
  day: string;
}

/** A user who changes the past of a project of their own, one change after another, while the faults go on. */
export class PastChanger {
  /** By kind, the changes that took effect. */
  readonly counts: Record<string, number> = {};
  /** What the tables must have in the end. */
  private rows: Payment[] = [];
  private readonly erased: string[] = [];
  private round = 0;

  constructor(
    private readonly api: () => Api,
    private readonly folder: string,
    private readonly random: Random,
  ) {}

  async start(): Promise<void> {
    this.deliver();
    await this.deploy();
    await this.api().runGreen('nightly');
  }

  /** Makes each kind of change once. */
  async playRound(): Promise<void> {
    this.deliver();
    await this.send('run --date', 'POST', '/jobs/nightly/runs', { run_date: DATES.from });
    await this.correct();
    await this.erase();
    await this.rewind();
    await this.send('backfill', 'POST', '/jobs/nightly/backfills', DATES);
    this.round++;
    await this.deploy();
    await this.send('drop', 'DELETE', `/tables/spare_${this.round - 1}`);
    await this.send('cascade', 'POST', '/jobs/nightly/runs', { full_refresh: ['silver'], cascade: true });
  }

  /** Call it once the faults are over. Each change was made exactly once, and has reached every table. */
  async check(): Promise<void> {
    const api = this.api();
    for (const backfill of (await api.ok('GET', '/backfills')).items) await api.backfillEnded(backfill);
    // A canceled or failed cascade can have rebuilt silver and not its readers.
    await api.runGreen('nightly', { full_refresh: ['latest', this.gold()] });
    expect((await api.backfill('nightly', DATES)).state).toBe('SUCCESS');
    for (const { name } of (await api.ok('GET', '/tables')).items)
      if (/spare_/.test(name) && !name.endsWith(`spare_${this.round}`)) await api.ok('DELETE', `/tables/${name}`);

    const expected = this.rows.map(({ email, amount }) => [email, amount]).sort();
    for (const table of ['bronze', 'silver', 'latest', this.gold(), 'daily'])
      expect((await api.rows(`SELECT email, amount FROM ${table}`)).sort(), table).toEqual(expected);
    await vi.waitFor(
      async () => {
        await api.ok('POST', '/upkeep', {});
        expect((await api.ok('GET', '/erasures')).items.flatMap(({ waiting_for }) => waiting_for)).toEqual([]);
      },
      { ...PATIENCE, timeout: 30_000, interval: 2000 },
    );
    for (const email of this.erased) expect(await filesWith(path.join(this.folder, '.tidegate'), email)).toEqual([]);
    expect((await api.ok('POST', '/verify', {})).problems).toEqual([]);
  }

  private gold(round = this.round): string {
    return `gold_${round}`;
  }

  /** Each round renames one table, and leaves another behind. */
  private async deploy(): Promise<void> {
    const renamed = this.round > 0 ? `TBLPROPERTIES ('renamed_from' = '${this.gold(this.round - 1)}')` : '';
    const publish = `${DAILY}
      CREATE STREAMING TABLE ${this.gold()} ${renamed} AS SELECT * FROM STREAM(silver);
      CREATE MATERIALIZED VIEW spare_${this.round} AS SELECT * FROM silver;`;
    const files = projectFiles({ ...payments({ publish }), name: 'past' });
    await this.send('rename', 'PUT', '/projects/past', { files });
  }

  private deliver(): void {
    const rows = Array.from({ length: 6 }, (_, index): Payment => {
      const id = (this.rows.at(-1)?.id ?? 0) + 100 + index;
      return {
        id,
        email: `person${id}@example.org`,
        amount: 1 + this.random(9),
        day: index % 2 ? DATES.from : DATES.to,
      };
    });
    this.rows.push(...rows);
    const draft = path.join(this.folder, 'in/.draft');
    mkdirSync(path.dirname(draft), { recursive: true });
    writeFileSync(draft, paymentsCsv(...rows.map((row) => Object.values(row).join())));
    renameSync(draft, path.join(this.folder, `in/${rows[0]!.id}.csv`));
  }

  /** It adds to an amount, so that a correction which is made twice shows. */
  private async correct(): Promise<void> {
    const row = this.rows[this.random(4)]!;
    const request = { where: `id = ${row.id}`, set: { amount: 'amount + 1' } };
    row.amount += (await this.send('correct', 'POST', '/tables/bronze/correct', request)).changed;
  }

  private async erase(): Promise<void> {
    const { email } = this.rows[this.random(this.rows.length - 1)]!;
    await this.send('erase', 'POST', '/tables/bronze/erase', { column: 'email', values: [email] });
    this.erased.push(email);
    this.rows = this.rows.filter((row) => row.email !== email);
  }

  private async rewind(): Promise<void> {
    const { version } = await vi.waitFor(() => this.api().ok('GET', '/tables/silver'), PATIENCE);
    await this.send('rewind', 'POST', '/tables/silver/rewind', { version: Math.max(version - 1, 0), force: true });
  }

  /** Sends a request until it is answered, always with the same key. */
  private send(kind: string, method: string, route: string, request?: object) {
    const headers = { 'idempotency-key': randomUUID() };
    const body = request && (method === 'POST' ? { ...request, reason: 'Chaos' } : request);
    return vi.waitFor(async () => {
      const answer = await this.api().request(method, route, body, headers);
      if (answer.status < 300) this.counts[kind] = (this.counts[kind] ?? 0) + 1;
      else if (!REFUSALS.includes(answer.body.code)) throw new Error(`${method} ${route}: ${answer.body.detail}`);
      return answer.body;
    }, PATIENCE);
  }
}
