import { Column, Entity, PrimaryColumn } from 'typeorm';

/** How far a job's `on_table_update` has come with one of its tables. */
@Entity('table_watches')
export class TableWatchEntity {
  @PrimaryColumn('text')
  job!: string;

  @PrimaryColumn('text')
  table_name!: string;

  /** The changes up to this version have had their run, or are from before the trigger. It is -1 where there are none. */
  @Column('integer')
  version!: number;

  /** When a change of the table last started a run. */
  @Column('timestamptz', { nullable: true })
  fired_at!: Date | null;
}
