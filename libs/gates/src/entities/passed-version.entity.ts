import { Column, Entity, PrimaryColumn } from 'typeorm';

/** A version of a table that all the gates which covered it have passed. The newest that is fit is what passed reads get. */
@Entity('passed_versions')
export class PassedVersionEntity {
  @PrimaryColumn('text')
  table_name!: string;

  @PrimaryColumn('integer')
  version!: number;

  /** The latest passes that agreed on the version, one for the last gate of each chain. */
  @Column('json')
  passes!: PassNote[];

  /** When the gates first agreed on the version. */
  @Column('timestamptz')
  passed_at!: Date;

  /** Set where the version still has rows that a gate rejected, and so is not read. It says which, and how to mend that. */
  @Column('text', { nullable: true })
  unfit!: string | null;
}

/** One pass, as a passed read names it. This is stored as JSON, so its keys can't be renamed. */
export interface PassNote {
  gate: string;
  /** The id of the update that made the pass. */
  update: number;
  run_id: string;
  passed_at: string;
}
