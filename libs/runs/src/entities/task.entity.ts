import type { RunIf, Task, TaskKind } from '@tidegate/definitions';
import { Column, Entity, PrimaryColumn } from 'typeorm';
import type { TaskState } from '../run.states.js';

/** One task of one run, with its place in the job's graph. */
@Entity('tasks')
export class TaskEntity {
  @PrimaryColumn('text')
  run_id!: string;

  @PrimaryColumn('text')
  key!: string;

  /** Orders the tasks, each after those that it depends on. */
  @Column('integer')
  position!: number;

  @Column('text')
  kind!: TaskKind;

  @Column('text')
  pool!: string;

  /** Whether only a worker that allows commands may take the task. */
  @Column('boolean')
  runs_commands!: boolean;

  @Column('text', { nullable: true })
  pipeline!: string | null;

  @Column('text', { array: true })
  depends_on!: string[];

  @Column('text')
  run_if!: RunIf;

  /** The outcomes that the task wants of the conditions that it depends on. */
  @Column('json')
  wants!: Task['wants'];

  /** Whether the run was asked to do without the task, as with `--only`. */
  @Column('boolean')
  left_out!: boolean;

  @Column('text')
  state!: TaskState;
}
