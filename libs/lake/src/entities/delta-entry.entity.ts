import { Column, Entity, PrimaryColumn } from 'typeorm';
import type { VersionKind } from './table-version.entity.js';

/**
 * One entry of a Delta log that is numbered apart from its table's versions. The entry has the net change since the one
 * before it, so the row before a log's first entry is kept too.
 */
@Entity('delta_entries')
export class DeltaEntryEntity {
  @PrimaryColumn('text')
  table_name!: string;

  @PrimaryColumn('integer')
  number!: number;

  /** The version of the table that readers get from this entry. */
  @Column('integer')
  version!: number;

  /** What the entry does to the one before it. */
  @Column('text')
  kind!: VersionKind;

  /** Whether the entry shows only the version's columns, and no rows. That is for a table of which nothing has passed. */
  @Column('boolean')
  is_empty!: boolean;

  @Column('timestamptz')
  logged_at!: Date;
}
