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

  /** The newest version that the Delta log has, or -1. */
  @Column('integer')
  published_version!: number;

  /** The newest version that the Delta log has a checkpoint of, or 0. */
  @Column('integer')
  checkpoint_version!: number;

  /** A dropped table has no files, and a name that no SQL can spell. It stays for the evidence of what was built from it. */
  @Column('boolean')
  dropped!: boolean;
}
