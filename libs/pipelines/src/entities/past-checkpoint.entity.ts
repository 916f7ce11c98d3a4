import { Column, Entity, PrimaryColumn } from 'typeorm';
import type { Checkpoint } from '../planning/checkpoint.policy.js';

/** A checkpoint that a streaming table once had. A rewind takes the table's streams back to it. */
@Entity('past_checkpoints')
export class PastCheckpointEntity {
  @PrimaryColumn('text')
  table_name!: string;

  /** The version that put another checkpoint in this one's place. */
  @PrimaryColumn('integer')
  version!: number;

  @Column('json')
  checkpoint!: Checkpoint;

  @Column('timestamptz')
  replaced_at!: Date;
}
