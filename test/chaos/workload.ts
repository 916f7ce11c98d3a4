import { createHash } from 'node:crypto';
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { projectFiles, tasksOf } from '../support/projects.js';

export const JOBS = ['north', 'south'];
export const SLOT_SECONDS = 5;

export interface Row {
  id: number;
  /** 0 is dropped. A negative one fails its batch, until a waiver sends it to quarantine. */
  amount: number;
  /** The two halves of a delivery have 1 and -1, and validation fails while one is missing. */
  owed: number;
  file: number;
}

export type Random = (below: number) => number;

export function seeded(seed: number): Random {
  let drawn = 0;
  return (below) => createHash('sha256').update(`${seed} ${drawn++}`).digest().readUInt32BE() % below;
}

/** Each job has its own folder, tables and gate. */
export function chaosProject(webhook?: string): Record<string, string> {
  const pipelines = JOBS.flatMap((job) => [
    [
      `${job}_ingest`,
      `CREATE STREAMING TABLE ${job}_bronze AS SELECT id, amount, owed, file
         FROM STREAM read_files('${job}', format => 'csv', schema => 'id INT, amount INT, owed INT, file INT');
       CREATE STREAMING TABLE ${job}_silver (
         CONSTRAINT paid EXPECT (amount <> 0) ON VIOLATION DROP ROW,
         CONSTRAINT sane EXPECT (amount >= 0) ON VIOLATION FAIL UPDATE) AS SELECT * FROM STREAM(${job}_bronze)`,
    ],
    [
      `${job}_validate`,
      `CREATE MATERIALIZED VIEW ${job}_checks (CONSTRAINT complete EXPECT (owed = 0) ON VIOLATION FAIL UPDATE)
       AS SELECT coalesce(sum(owed), 0) AS owed FROM ${job}_bronze`,
    ],
    [`${job}_publish`, `CREATE STREAMING TABLE ${job}_gold AS SELECT * FROM STREAM(${job}_silver)`],
  ]);
  const unattended = webhook && {
    schedule: { quartz: `0/${SLOT_SECONDS} * * * * ?` },
    alerts: [{ events: ['run_failed', 'run_succeeded', 'recovered'], to: ['hook'] }],
  };
  const jobs = JOBS.flatMap((job) => [
    [
      job,
      {
        tasks: tasksOf(`${job}_ingest > ${job}_validate > ${job}_publish`),
        max_concurrent_runs: 2,
        max_queued_runs: 3,
        ...unattended,
      },
    ],
    [`${job}_load`, `${job}_ingest`],
    [`${job}_report`, `${job}_publish`],
  ]);
  return projectFiles({
    pipelines: Object.fromEntries(pipelines),
    jobs: Object.fromEntries(jobs),
    extra: webhook ? { destinations: { hook: { webhook } } } : {},
  });
}

/** Writes source files, and remembers every row. */
export class Supplier {
  readonly rows: Record<string, Row[]> = Object.fromEntries(JOBS.map((job) => [job, []]));
  private files = 0;

  constructor(
    private readonly folder: string,
    private readonly random: Random,
  ) {}

  owed(job: string): number {
    return this.rows[job]!.reduce((sum, { owed }) => sum + owed, 0);
  }

  /** Mostly a good file. Else half a delivery, its other half, or one with a row that fails its batch. */
  deliverAny(job: string): void {
    const kind = this.random(12);
    this.deliver(job, this.owed(job) > 0 && kind < 6 ? -1 : Number(kind === 6), kind === 7);
  }

  deliver(job: string, owed: number, isPoisoned = false): void {
    const [file, all] = [this.files++, this.rows[job]!];
    const rows = Array.from({ length: 5 + this.random(60) }, (_, index): Row => {
      const amount = index === 0 ? 1 : index === 1 && isPoisoned ? -1 : this.random(8);
      return { id: all.length + index, amount, owed: index === 0 ? owed : 0, file };
    });
    all.push(...rows);
    const [draft, whole] = ['.draft', `${file}.csv`].map((name) => path.join(this.folder, job, name)) as [
      string,
      string,
    ];
    mkdirSync(path.dirname(draft), { recursive: true });
    writeFileSync(draft, ['id,amount,owed,file', ...rows.map((row) => Object.values(row).join()), ''].join('\n'));
    renameSync(draft, whole);
  }
}
