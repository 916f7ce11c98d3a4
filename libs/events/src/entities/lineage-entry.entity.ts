import { Column, Entity, PrimaryColumn } from 'typeorm';

/** Something that the lineage server has yet to be told. Its events are made when they are sent, so no run waits for that. */
@Entity('lineage_outbox')
export class LineageEntryEntity {
  @PrimaryColumn('bigint', { insert: false })
  position!: number;

  @Column('json')
  fact!: LineageFact;

  @Column('timestamptz')
  happened_at!: Date;

  @Column('integer')
  tries!: number;

  /** When the entry is due. While a sender has it, that is when the sender counts as lost. */
  @Column('timestamptz')
  next_try_at!: Date;
}

/** What happened. `state` is the one that the run or the attempt came to. This is stored as JSON, so its keys can't be renamed. */
export type LineageFact =
  | { kind: 'run'; run_id: string; repair: number; state: string }
  | { kind: 'attempt'; attempt_id: string; state: string }
  | { kind: 'rename'; table: string; from: string }
  | { kind: 'drop'; table: string };
