import { Column, Entity, PrimaryColumn } from 'typeorm';
import type { RunState } from '../run.states.js';

/** The runs of one job for a range of dates. They are made one at a time, so that the job's other runs get their turns. */
@Entity('backfills')
export class BackfillEntity {
  @PrimaryColumn('text')
  id!: string;

  /** Orders all backfills by when they were made. */
  @Column({ type: 'bigint', insert: false })
  position!: number;

  @Column('text')
  job!: string;

  @Column('text')
  state!: Exclude<RunState, 'SKIPPED'>;

  /** All its dates, oldest first. */
  @Column('text', { array: true })
  dates!: string[];

  /** The dates that are still to be started, or to be repaired. */
  @Column('text', { array: true })
  pending!: string[];

  @Column('json')
  parameters!: Record<string, string>;

  @Column('integer')
  repairs!: number;

  /** Whether the dates that failed only because other dates were stale have had their second go. */
  @Column('boolean')
  has_retried!: boolean;

  @Column('text')
  started_by!: string;

  @Column('text', { nullable: true })
  reason!: string | null;

  /** Why the backfill was stopped. */
  @Column('text', { nullable: true })
  note!: string | null;

  @Column('text', { nullable: true })
  idempotency_key!: string | null;

  /** The hash of the request that came with the Idempotency-Key. */
  @Column('text', { nullable: true })
  request_hash!: string | null;

  @Column('timestamptz')
  created_at!: Date;

  @Column('timestamptz', { nullable: true })
  ended_at!: Date | null;
}
