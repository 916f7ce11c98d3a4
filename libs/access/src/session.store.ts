import { randomBytes } from 'node:crypto';
import { Inject, Injectable } from '@nestjs/common';
import { required, type Settings, TidegateError } from '@tidegate/core';
import { Database } from '@tidegate/database';
import { type Actor, audit } from '@tidegate/events';
import { SETTINGS } from '@tidegate/runtime';
import { IsNull, Raw } from 'typeorm';
import { SessionEntity } from './entities/session.entity.js';
import type { Identity } from './identity.js';
import { GroupGrants } from './sso/group.grants.js';
import type { Person } from './sso/person.js';
import { hashOf, TokenStore } from './token.store.js';

export const SESSION_DAYS = 30;
const CODE_LIFETIME_MS = 3_600_000;
/** How long `tidegate login` has to redeem its code. */
const LOGIN_CODE_SECONDS = 120;
/** Tells the secret of a login from a token, since both are sent as bearer tokens. */
const LOGIN_PREFIX = 'tgs_';

const newSecret = () => randomBytes(24).toString('base64url');

export const isLogin = (bearer: string) => bearer.startsWith(LOGIN_PREFIX);

/** What `tidegate login` keeps. */
export interface Login {
  token: string;
  identity: Identity;
  expires_at: Date;
}

/**
 * Keeps the sessions of browsers, so that a browser never holds a token, and those of people who signed in through the
 * provider. A session ends with its token or its time, or at a sign-out.
 */
@Injectable()
export class SessionStore {
  /** When each unused sign-in code expires, by the code's hash. */
  private readonly codes = new Map<string, number>();

  constructor(
    private readonly database: Database,
    private readonly tokens: TokenStore,
    private readonly groups: GroupGrants,
    @Inject(SETTINGS) private readonly settings: Settings,
  ) {}

  /**
   * Makes a code for a sign-in link. It works once, and stands for the process's token, so its session ends with the
   * process.
   */
  newCode(): string {
    const code = newSecret();
    this.codes.set(hashOf(code), Date.now() + CODE_LIFETIME_MS);
    return code;
  }

  /** Opens a session for a token or a sign-in code. Returns undefined for a token that the server doesn't know. */
  async open(
    proof: { token: string } | { code: string },
  ): Promise<{ session: string; identity: Identity } | undefined> {
    const token = 'token' in proof ? proof.token.trim() : this.redeem(proof.code);
    const identity = await this.tokens.identify(token);
    if (!identity) return undefined;
    const session = newSecret();
    await this.database.rows('DELETE FROM sessions WHERE expires_at < now()');
    await this.database.rows(
      'INSERT INTO sessions (hash, token_hash, expires_at) VALUES ($1, $2, now() + make_interval(days => $3))',
      [hashOf(session), hashOf(token), SESSION_DAYS],
    );
    return { session, identity };
  }

  /**
   * Opens a session for a person, and returns its secret. With the `challenge` of a `tidegate login`, the secret is only a
   * code for `redeemLogin`. It throws for a person who is in none of the groups.
   */
  async openForPerson(person: Person, challenge?: string): Promise<string> {
    const identity = this.groups.identityOf(person);
    if (!identity) throw inNoGroup(person);
    const secret = newSecret();
    const seconds = challenge === undefined ? this.signInSeconds : LOGIN_CODE_SECONDS;
    await this.database.transaction(async (sql) => {
      await sql.write('DELETE FROM sessions WHERE expires_at < now()');
      await sql.write(
        `INSERT INTO sessions (hash, account, person, challenge, expires_at)
         VALUES ($1, lower($2), $3, $4, now() + make_interval(secs => $5))`,
        [hashOf(secret), person.account, JSON.stringify(person), challenge, seconds],
      );
      const { name, ...grant } = identity;
      await audit(sql, { name }, 'person.sign_in', challenge === undefined ? 'the console' : 'the command', grant);
    });
    return secret;
  }

  /** Turns a code into a login, once. Undefined unless `verifier` is what the code's challenge was made from. */
  async redeemLogin(code: string, verifier: string): Promise<Login | undefined> {
    const token = `${LOGIN_PREFIX}${newSecret()}`;
    const redeemed = await this.database.maybe<{ person: Person; expires_at: Date }>(
      `UPDATE sessions SET hash = $3, challenge = NULL, expires_at = now() + make_interval(secs => $4)
       WHERE hash = $1 AND challenge = $2 AND expires_at > now() RETURNING person, expires_at`,
      [hashOf(code), hashOf(verifier), hashOf(token), this.signInSeconds],
    );
    const identity = redeemed && this.groups.identityOf(redeemed.person);
    return identity && { token, identity, expires_at: redeemed.expires_at };
  }

  async identify(session: string): Promise<Identity | undefined> {
    const found = await this.database.repository(SessionEntity).findOneBy({
      hash: hashOf(session),
      challenge: IsNull(),
      expires_at: Raw((time) => `${time} > now()`),
    });
    if (found?.person) return this.groups.identityOf(found.person);
    return found?.token_hash ? this.tokens.identifyHash(found.token_hash) : undefined;
  }

  /** Ends all sessions of a person, and returns how many those were. The provider decides whether the person gets another. */
  closeAllOf(account: string, actor: Actor): Promise<number> {
    return this.database.transaction(async (sql) => {
      const closed = await sql.rows(
        'DELETE FROM sessions WHERE account = lower($1) AND expires_at > now() RETURNING hash',
        [account],
      );
      if (closed.length === 0)
        throw new TidegateError(
          'person_not_found',
          `${account} is not signed in. The audit log has the accounts of those who are.`,
        );
      await audit(sql, actor, 'person.sign_out', account, { sessions: closed.length });
      return closed.length;
    });
  }

  /** Returns how many sessions were ended: one, or none. */
  async close(session: string): Promise<number> {
    const { affected } = await this.database.repository(SessionEntity).delete({ hash: hashOf(session) });
    return affected ?? 0;
  }

  private get signInSeconds(): number {
    return required(this.settings.oidc, 'single sign-on').hours * 3600;
  }

  /** Uses up a sign-in code, and returns the token that it stands for. */
  private redeem(code: string): string {
    const until = this.codes.get(hashOf(code)) ?? 0;
    this.codes.delete(hashOf(code));
    if (until > Date.now()) return this.tokens.processToken;
    throw new TidegateError(
      'unauthorized',
      'This link has been used, or is over an hour old. Sign in with a token, or restart tidegate serve for a new link.',
    );
  }
}

function inNoGroup({ name, groups }: Person): TidegateError {
  const cause =
    groups.length === 0
      ? 'The provider named no group at all, so an admin may need to check TIDEGATE_OIDC_SCOPES and TIDEGATE_OIDC_GROUPS_CLAIM.'
      : `The provider named: ${groups.slice(0, 20).join(', ')}. Ask an admin for a group of TIDEGATE_OIDC_GROUPS.`;
  return new TidegateError('forbidden', `${name} is in no group that may use Tidegate. ${cause}`);
}
