import { Column, Entity, PrimaryColumn } from 'typeorm';

/** The erasure of some values of a column. It stays on record for ever, since it keeps those values out of later batches. */
@Entity('erasures')
export class ErasureEntity {
  @PrimaryColumn('integer', { insert: false })
  id!: number;

  @Column('text')
  table_name!: string;

  @Column('text')
  column_name!: string;

  /** The secret that goes into each hash, so that a hash alone can't be matched with a guess. It is never served. */
  @Column('text')
  key!: string;

  @Column('text', { array: true })
  hashes!: string[];

  /** The version of the table that took the rows out. */
  @Column('integer')
  version!: number;

  /** The first version without the rows. It is 0 where the table never had any, so that nothing downstream is in doubt. */
  @Column('integer')
  clean_from!: number;

  /** The rows that `version` took out of the table. */
  @Column('bigint')
  rows!: number;

  /** The open rows that `version` took out of the quarantine. */
  @Column('bigint')
  quarantined!: number;

  /** By each table that has been purged, its newest version at that time. It is -1 for a table that had none. */
  @Column('jsonb')
  purged!: Record<string, number>;

  @Column('text')
  erased_by!: string;

  @Column('text')
  reason!: string;

  @Column('timestamptz')
  created_at!: Date;

  /** Null while the erasure is open. */
  @Column('timestamptz', { nullable: true })
  done_at!: Date | null;
}
