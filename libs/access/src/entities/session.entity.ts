import { Column, Entity, PrimaryColumn } from 'typeorm';
import type { Person } from '../sso/person.js';

/** The sign-in of a browser, or of `tidegate login`. The session's secret itself is never stored. */
@Entity('sessions')
export class SessionEntity {
  @PrimaryColumn('text')
  hash!: string;

  /** The hash of the token that was signed in with. The session ends with that token. Null for a person's sign-in. */
  @Column('text', { nullable: true })
  token_hash!: string | null;

  /** The account of `person`, in lower case. */
  @Column('text', { nullable: true })
  account!: string | null;

  /** Who signed in through the provider. */
  @Column('json', { nullable: true })
  person!: Person | null;

  /** Set while the secret is only a code, which `tidegate login` has yet to redeem. It is the hash of what the command must show. */
  @Column('text', { nullable: true })
  challenge!: string | null;

  @Column('timestamptz')
  expires_at!: Date;
}
