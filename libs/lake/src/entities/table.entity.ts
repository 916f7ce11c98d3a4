import { Column, Entity, PrimaryColumn } from 'typeorm';

/** A table of the lake. Its row is locked by each commit, so versions are made one at a time. */
@Entity('lake_tables')
export class TableEntity {
  @PrimaryColumn('text')
  name!: string;

  /** The table's id in its Delta log. */
  @Column('uuid')
  id!: string;

  /** The newest version. */
  @Column('integer')
  version!: number;

  /** The newest version that is not a compaction. */
  @Column('integer')
  changed_version!: number;

  /** The number of the newest entry that has been written to the Delta log, or -1. */
  @Column('integer')
  published_version!: number;

  /** The number of the newest entry that the Delta log has a checkpoint of, or 0. */
  @Column('integer')
  checkpoint_version!: number;

  /** Whether the Delta log gets only the versions that gates have passed. */
  @Column('boolean')
  logs_passed!: boolean;

  /** The number of the entry with which the Delta log begins. Unless that is 0, a checkpoint stands for those before it. */
  @Column('integer')
  first_entry!: number;

  /**
   * Null where each version has the entry of its own number. Once a table has logged only passed versions, its log is
   * numbered apart: this is then the number of its newest entry, or -1, and `DeltaEntryEntity` says what each shows.
   */
  @Column('integer', { nullable: true })
  last_entry!: number | null;

  /** A dropped table has no files, and a name that no SQL can spell. It stays for the evidence of what was built from it. */
  @Column('boolean')
  dropped!: boolean;
}
