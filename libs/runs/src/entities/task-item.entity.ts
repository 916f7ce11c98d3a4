import { Column, Entity, PrimaryColumn } from 'typeorm';

/** One item of one attempt of a `for_each`. */
@Entity('task_items')
export class TaskItemEntity {
  @PrimaryColumn('uuid')
  attempt_id!: string;

  @PrimaryColumn('integer')
  position!: number;

  /** The item's value of each of the `for_each`'s parameters. */
  @Column('json')
  parameters!: Record<string, string>;

  /** The item's run, once that has been started. An item that succeeded in an earlier attempt has that attempt's run. */
  @Column('text', { nullable: true })
  run_id!: string | null;
}
