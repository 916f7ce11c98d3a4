import type { Failure } from '@tidegate/core';
import type { TaskKind } from '@tidegate/definitions';
import type { EngineName } from '@tidegate/sql';
import { Column, Entity, PrimaryColumn } from 'typeorm';
import type { AttemptState } from '../run.states.js';

/** One execution of a task. */
@Entity('attempts')
export class AttemptEntity {
  @PrimaryColumn('uuid')
  id!: string;

  @Column('text')
  run_id!: string;

  @Column('text')
  task!: string;

  /** Counts the task's attempts in its run, from 1. */
  @Column('integer')
  number!: number;

  /** The number of the repair that made the attempt, or 0 for an attempt from before any repair. */
  @Column('integer')
  repair!: number;

  @Column('integer')
  revision!: number;

  @Column('text')
  kind!: TaskKind;

  @Column('text')
  pool!: string;

  /** Whether only a worker that allows commands may take the task. */
  @Column('boolean')
  runs_commands!: boolean;

  @Column('text', { nullable: true })
  pipeline!: string | null;

  @Column('text')
  state!: AttemptState;

  @Column('text', { nullable: true })
  worker!: string | null;

  /** The engine of a pipeline's attempt, once that has started. */
  @Column('text', { nullable: true })
  engine!: EngineName | null;

  @Column('text', { nullable: true })
  spark_application_id!: string | null;

  @Column('json', { nullable: true })
  error!: Failure | null;

  /** The outcome of a condition. */
  @Column('boolean', { nullable: true })
  outcome!: boolean | null;

  /** The task's own parameters, with the values of earlier tasks filled in. Null where it has none. */
  @Column('json', { nullable: true })
  parameters!: Record<string, string> | null;

  /** The names of those of its parameters, and of its items' ones, that can have the value of a row. */
  @Column('json', { nullable: true })
  row_parameters!: string[] | null;

  /** The values that the attempt hands to later tasks. */
  @Column('json', { nullable: true })
  task_values!: Record<string, string> | null;

  /** For a `for_each` whose items are on record: how many of them may run at once. */
  @Column('integer', { nullable: true })
  concurrency!: number | null;

  @Column('timestamptz')
  created_at!: Date;

  /** For a retry, when its wait ends. */
  @Column('timestamptz')
  not_before!: Date;

  /** When the attempt was last sent to the queue. */
  @Column('timestamptz')
  enqueued_at!: Date;

  @Column('timestamptz', { nullable: true })
  started_at!: Date | null;

  /** When the worker counts as lost, unless it renews the lease. It is set exactly while the state is RUNNING. */
  @Column('timestamptz', { nullable: true })
  lease_expires_at!: Date | null;

  @Column('timestamptz', { nullable: true })
  timeout_at!: Date | null;

  @Column('timestamptz', { nullable: true })
  ended_at!: Date | null;
}
