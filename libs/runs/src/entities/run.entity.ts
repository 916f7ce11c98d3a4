import { Column, Entity, PrimaryColumn } from 'typeorm';
import type { RunState } from '../run.states.js';

/** One execution of a job. */
@Entity('runs')
export class RunEntity {
  @PrimaryColumn('text')
  id!: string;

  /** Orders all runs by when they were made. */
  @Column({ type: 'bigint', insert: false })
  position!: number;

  @Column('text')
  job!: string;

  @Column('text')
  state!: RunState;

  @Column('text')
  trigger!: 'manual' | 'schedule' | 'files' | 'table' | 'job' | 'continuous' | 'backfill';

  @Column('text')
  started_by!: string;

  /** The slot of the job's schedule that the run is for. */
  @Column('timestamptz', { nullable: true })
  scheduled_for!: Date | null;

  @Column('json')
  parameters!: Record<string, string>;

  @Column('json')
  options!: RunOptions;

  /** The definitions that new attempts use: those of the run's start, or of its last repair. */
  @Column('integer')
  revision!: number;

  @Column('integer')
  repairs!: number;

  @Column('text', { nullable: true })
  idempotency_key!: string | null;

  /** The hash of the request that came with the Idempotency-Key. */
  @Column('text', { nullable: true })
  request_hash!: string | null;

  /** False while the run waits for other runs of its job. */
  @Column('boolean')
  admitted!: boolean;

  /** Why the run was skipped or stopped. */
  @Column('text', { nullable: true })
  note!: string | null;

  /** Until when new files repair a failed validation of the run. */
  @Column('timestamptz', { nullable: true })
  repair_until!: Date | null;

  /** Whether the run's alerts wait for `repair_until`. */
  @Column('boolean')
  alerts_held!: boolean;

  /** The attempt of the job task that started the run. */
  @Column('uuid', { nullable: true })
  parent_attempt!: string | null;

  /** The backfill that the run is a date of, or that the run above it is. */
  @Column('text', { nullable: true })
  backfill_id!: string | null;

  /** The span that the run's attempts are traced under: that of its start, or of its last repair. Null where traces are off. */
  @Column('text', { nullable: true })
  traceparent!: string | null;

  @Column('timestamptz')
  created_at!: Date;

  /** When the run, or its last repair, began to wait for its turn. */
  @Column('timestamptz')
  queued_at!: Date;

  @Column('timestamptz', { nullable: true })
  started_at!: Date | null;

  @Column('timestamptz', { nullable: true })
  timeout_at!: Date | null;

  @Column('timestamptz', { nullable: true })
  ended_at!: Date | null;
}

/** What a run was asked to do, besides its parameters. */
export interface RunOptions {
  /** The keys of the tasks to run, or null for the whole job. */
  only: string[] | null;
  /** The only datasets whose flows run. A pipeline that has none of them runs whole, if a repair takes it in. */
  tables?: string[];
  /** The tables to refresh in full, or true for every table that the run writes. */
  full_refresh: string[] | true;
  force: boolean;
  /** Set where the run was asked for with a date that is over. It says nothing of tonight, so it settles no deadline or incident. */
  of_past_date?: true;
  /** For an item of a `for_each`: how many of its job's runs may run at once, unless the job says. */
  concurrency?: number;
  /** The names of the parameters that a job task gave the run, and that can have the value of a row. */
  row_parameters?: string[];
  /** What the run's last repair refreshes. It takes the place of the run's own `full_refresh` and `force`. */
  repair?: { full_refresh: string[]; force: boolean };
}
