import { Column, Entity, PrimaryColumn } from 'typeorm';

/** One time that a table loaded a source file. */
@Entity('source_files')
export class SourceFileEntity {
  @PrimaryColumn('text')
  table_name!: string;

  /** The version of the table that loaded the file. */
  @PrimaryColumn('integer')
  version!: number;

  /** The key of the `read_files` call that found the file. */
  @PrimaryColumn('text')
  source!: string;

  @PrimaryColumn('text')
  path!: string;

  @Column('bigint')
  size!: number;

  @Column('double precision')
  modified_ms!: number;

  @Column('text')
  sha256!: string;

  @Column('boolean')
  retracted!: boolean;

  /** The name that the table had at the load, where it has been renamed since. The load's origin is made of that. */
  @Column('text', { nullable: true })
  loaded_as!: string | null;
}
