import { Column, Entity, PrimaryColumn } from 'typeorm';
import type { Role } from '../identity.js';

/** A token of the API. The token itself is never stored. */
@Entity('tokens')
export class TokenEntity {
  @PrimaryColumn('text')
  hash!: string;

  @Column('text')
  name!: string;

  @Column('text')
  role!: Role;

  @Column('boolean')
  read_rows!: boolean;

  @Column('text', { array: true, nullable: true })
  tables!: string[] | null;

  @Column('boolean')
  passed_only!: boolean;

  @Column('timestamptz', { nullable: true })
  expires_at!: Date | null;

  @Column('timestamptz')
  created_at!: Date;

  @Column('timestamptz', { nullable: true })
  revoked_at!: Date | null;
}
