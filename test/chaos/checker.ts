// It shares no code with Tidegate. It reads tables through their Delta logs, and history straight from PostgreSQL.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { JOBS, type Row, SLOT_SECONDS } from './workload.js';

type Query = (sql: string, values?: unknown[]) => Promise<any[]>;

/** Makes PostgreSQL note the state of each attempt at the very moment that it commits a version. */
export const WITNESS = `
  CREATE TABLE witness (table_name text, version integer, state text);
  CREATE FUNCTION bear_witness() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO witness SELECT NEW.table_name, NEW.version, state FROM attempts WHERE id = NEW.attempt_id;
    RETURN NULL;
  END $$;
  CREATE CONSTRAINT TRIGGER witness AFTER INSERT ON table_versions INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION bear_witness()`;

/** Each finding starts with the number of the promise that it breaks. */
export class Checker {
  readonly findings = new Set<string>();
  private readonly files = new Map<string, Row[]>();
  private readonly duckdb = DuckDBInstance.create().then((instance) => instance.connect());

  constructor(
    private readonly lake: string,
    private readonly delivered: Record<string, Row[]>,
  ) {}

  /** The rows of each version. It can be called while the table is being written. */
  async versionsOf(table: string): Promise<Row[][]> {
    const folder = path.join(this.lake, 'main/default', table);
    const log = path.join(folder, '_delta_log');
    const count = existsSync(log) ? readdirSync(log).filter((name) => /^\d{20}\.json$/.test(name)).length : 0;
    const [live, versions] = [new Set<string>(), [] as Row[][]];
    for (let version = 0; version < count; version++) {
      const entry = readFileSync(path.join(log, `${String(version).padStart(20, '0')}.json`), 'utf8');
      for (const { add, remove } of entry
        .trimEnd()
        .split('\n')
        .map((line) => JSON.parse(line))) {
        if (remove) this.require(live.delete(path.join(folder, remove.path)), `3: ${table} removes a file twice`);
        if (add) live.add(path.join(folder, add.path));
      }
      for (const file of [...live].filter((each) => !this.files.has(each))) {
        const read = await (
          await this.duckdb
        ).runAndReadAll('SELECT id, amount, owed, file FROM read_parquet($1, hive_partitioning = false)', [
          file.replace(/[*?[]/g, '[$&]'),
        ]);
        this.files.set(file, read.getRowObjects() as unknown as Row[]);
      }
      versions.push([...live].flatMap((file) => this.files.get(file)!));
    }
    return versions;
  }

  /** What any reader may see at any time: of each file, all the rows that belong in the table, or none. */
  sight(job: string, layer: string, rows: Row[], where: string): void {
    const files = new Set(rows.map(({ file }) => file));
    const due = this.delivered[job]!.filter(
      ({ file, amount }) => files.has(file) && (layer === 'bronze' || amount > 0),
    );
    this.require(idsOf(rows) === idsOf(due), `3: ${job}_${layer} has part of a file, or a row twice, ${where}`);
    if (layer !== 'gold') return;
    this.require(
      rows.every(({ amount }) => amount > 0),
      `1: ${job}_gold has a rejected row ${where}`,
    );
    this.require(rows.reduce((sum, { owed }) => sum + owed, 0) === 0, `1: ${job}_gold has half a delivery ${where}`);
  }

  /** Call it once everything has been loaded and published. */
  async checkTables(quarantined: (job: string) => Promise<number[]>): Promise<void> {
    for (const job of JOBS) {
      const last: Record<string, Row[]> = {};
      for (const layer of ['bronze', 'silver', 'gold']) {
        const versions = await this.versionsOf(`${job}_${layer}`);
        versions.forEach((rows, version) => this.sight(job, layer, rows, `in version ${version}`));
        last[layer] = versions.at(-1) ?? [];
      }
      const [all, dropped] = [idsOf(this.delivered[job]!), (await quarantined(job)).map((id) => ({ id }))];
      this.require(idsOf(last.bronze!) === all, `2: ${job}_bronze lacks a row, or has one twice`);
      this.require(
        idsOf([...last.silver!, ...dropped]) === all,
        `2: a row is not in exactly one of ${job}_silver and its quarantine`,
      );
      this.require(idsOf(last.gold!) === idsOf(last.silver!), `2: ${job}_gold is not what passed`);
    }
  }

  async checkAttempts(query: Query, cancels: { id: string; repairs: number }[]): Promise<void> {
    const early = await query(`
      SELECT a.id FROM attempts a JOIN tasks t ON (t.run_id, t.key) = (a.run_id, a.task), unnest(t.depends_on) AS needed
      WHERE a.started_at IS NOT NULL AND NOT coalesce((SELECT state = 'SUCCESS' AND ended_at <= a.started_at FROM attempts
        WHERE run_id = a.run_id AND task = needed AND repair <= a.repair ORDER BY number DESC LIMIT 1), false)`);
    for (const { id } of early)
      this.findings.add(`1: the attempt ${id} started before the task that it needs had passed`);
    for (const { table_name, version, state } of await query("SELECT * FROM witness WHERE state <> 'RUNNING'"))
      this.findings.add(`3: version ${version} of ${table_name} was committed by an attempt that was ${state}`);
    for (const { id } of await query(
      'SELECT id FROM runs WHERE ended_at IS NULL UNION SELECT run_id FROM attempts WHERE ended_at IS NULL',
    ))
      this.findings.add(`6: the run ${id} has not ended`);
    for (const { id, repairs } of cancels) {
      const revived = await query(
        `SELECT FROM runs WHERE id = $1 AND repairs = $2 AND state <> 'CANCELED'
         UNION ALL SELECT FROM events e JOIN attempts a ON a.id = e.attempt_id WHERE e.run_id = $1 AND a.repair <= $2 AND e.id > (
           SELECT max(id) FROM events WHERE run_id = $1 AND type = 'run_state_changed' AND details ->> 'state' = 'CANCELED')`,
        [id, repairs],
      );
      this.require(revived.length === 0, `6: the run ${id} went on after it was canceled`);
    }
  }

  async checkSlots(query: Query, from: number, until: number): Promise<number> {
    const [step, counts] = [SLOT_SECONDS * 1000, new Map<string, number>()];
    for (const { job, slot } of await query(
      'SELECT job, scheduled_for AS slot FROM runs WHERE scheduled_for IS NOT NULL UNION ALL SELECT job, slot FROM missed_slots',
    ))
      counts.set(`${job} ${slot.getTime()}`, (counts.get(`${job} ${slot.getTime()}`) ?? 0) + 1);
    for (let slot = Math.ceil(from / step) * step; slot <= until; slot += step)
      for (const job of JOBS)
        this.require(
          counts.get(`${job} ${slot}`) === 1,
          `4: the slot ${new Date(slot).toISOString()} of ${job} has ${counts.get(`${job} ${slot}`) ?? 0} records`,
        );
    return counts.size;
  }

  /** A failure is told by an alert of its own, or by an earlier one that no recovery has followed. */
  async checkAlerts(query: Query, received: any[]): Promise<void> {
    const arrived = new Set(received.map(({ id }) => id));
    const alerts = await query(
      "SELECT alert_id, job, event, alert ->> 'run_id' AS run_id, queued_at FROM deliveries ORDER BY position",
    );
    for (const { alert_id } of alerts) this.require(arrived.has(alert_id), `5: the alert ${alert_id} never arrived`);
    const ends = await query(
      "SELECT run_id, details ->> 'job' AS job, details ->> 'state' AS state, at FROM events WHERE type = 'run_state_changed'",
    );
    for (const { run_id, job, state, at } of ends.filter((end) => JOBS.includes(end.job))) {
      const has = (event: string) => received.some((alert) => alert.run_id === run_id && alert.event === event);
      if (state === 'SUCCESS') this.require(has('run_succeeded'), `5: the success of ${run_id} was not alerted`);
      if (state !== 'FAILED' || has('run_failed')) continue;
      // A transaction that began later can have committed first.
      const story = alerts.filter((alert) => alert.job === job && alert.event !== 'run_succeeded');
      const [before, around] = [
        story.filter(({ queued_at }) => queued_at <= at),
        story.filter(({ queued_at }) => Math.abs(queued_at - at) < 1000),
      ];
      this.require(
        [...before.slice(-1), ...around].some(({ event }) => event === 'run_failed'),
        `5: the failure of ${run_id} was not alerted`,
      );
    }
  }

  private require(holds: boolean, finding: string): void {
    if (!holds) this.findings.add(finding);
  }
}

const idsOf = (rows: { id: number }[]) =>
  rows
    .map(({ id }) => id)
    .sort((a, b) => a - b)
    .join();
