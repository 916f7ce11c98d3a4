import { Column, Entity, PrimaryColumn } from 'typeorm';
import type { ColumnRanges } from '../column.range.js';

/** The catalog: one immutable Parquet file of a table. A version has the files that were added by then, and not yet removed. */
@Entity('table_files')
export class TableFileEntity {
  @PrimaryColumn('text')
  table_name!: string;

  /** From the table's folder. */
  @PrimaryColumn('text')
  path!: string;

  @Column('text')
  role!: FileRole;

  /** The version that added the file. */
  @Column('integer')
  added_in!: number;

  /** The first version that no longer has the file. Null while the newest version has it. */
  @Column('integer', { nullable: true })
  removed_in!: number | null;

  /** Orders the files that one version added. */
  @Column('integer')
  position!: number;

  /** Whether the file takes the place of removed files, so that its rows are not news to a stream. */
  @Column('boolean')
  rewritten!: boolean;

  /** How many of the table's first columns the file has. The later ones are NULL in its rows. */
  @Column('integer')
  width!: number;

  /** Whether the file has each row's origin, in a column that the table doesn't show. */
  @Column('boolean')
  traced!: boolean;

  @Column('text')
  row_ids!: RowIds;

  /** The id of the file's first row, where that has none stored. The next rows count up from it. It is a BIGINT, as text. */
  @Column('text')
  first_row_id!: string;

  /** For a copy that a rewind made: the version that added the original. */
  @Column('integer', { nullable: true })
  copied_from!: number | null;

  /** The rows that erasures have taken out of the file since it was added. `rows` no longer counts them. */
  @Column('bigint')
  erased_rows!: number;

  @Column('bigint')
  rows!: number;

  /** Null only for a file of closed rows that format 1 stored, until its first check. */
  @Column('bigint', { nullable: true })
  bytes!: number | null;

  /** Null for a file that format 1 stored, until its first check. */
  @Column('text', { nullable: true })
  sha256!: string | null;

  /** By column, for those that aren't nested. */
  @Column('json')
  null_counts!: Record<string, number>;

  /** Null for a file that format 1 stored, until its first check. */
  @Column('json', { nullable: true })
  ranges!: ColumnRanges | null;

  /** For a file of keys: the path of the data file that it indexes, and a hash of how its keys were hashed. */
  @Column('json', { nullable: true })
  index_of!: { path: string; signature: string } | null;

  /** On a disk: the file's time when its checksum was last seen to be right. A read checks a file whose time differs. */
  @Column('double precision', { nullable: true })
  modified_ms!: number | null;

  /** When the file was last read back and compared with its checksum. */
  @Column('timestamptz', { nullable: true })
  checked_at!: Date | null;

  /** What was wrong with the file at its last check. */
  @Column('text', { nullable: true })
  damage!: Damage | null;

  /** Whether upkeep has let the file go, since no version that is kept needs it. */
  @Column('boolean')
  deleted!: boolean;
}

/**
 * What a file of a table holds:
 * - `data`: rows of the table. Only these files are in the Delta log.
 * - `quarantine`: rows that its rules dropped.
 * - `changes`: for AUTO CDC, the events that its rows are made from.
 * - `closed`: the ids of the quarantined rows that one replay or discard closed.
 * - `state`: for a materialized view, the partial results of one of its aggregates.
 * - `keys`: for a UNIQUE rule, the hashes of the keys in one data file.
 */
export type FileRole = 'data' | 'quarantine' | 'changes' | 'closed' | 'state' | 'keys';

/**
 * How a file's rows are known to the streams that read them:
 * - `stored`: the file has each row's whole trace, in which a row that was written again has kept its id.
 * - `by_position`: the file has no ids, so each row is known by its place.
 * - `lost`: the file was written again before rows had ids, so its rows go on under other ids.
 */
export type RowIds = 'stored' | 'by_position' | 'lost';

/** How a file differs from its record: it is gone, it has another size or other content, or the disk refuses to read it. */
export type Damage = 'missing' | 'size' | 'checksum' | 'unreadable';
