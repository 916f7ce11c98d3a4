import { createHash, randomBytes } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { Inject, Injectable } from '@nestjs/common';
import { type Clock, localUser, namingFullDisk, type Settings, TidegateError, unlessMissing } from '@tidegate/core';
import { Database, isAdminTokenHash, type Row, setFirstAdminToken } from '@tidegate/database';
import { type Actor, audit } from '@tidegate/events';
import { CLOCK, makeStateFolder, SETTINGS } from '@tidegate/runtime';
import { TokenEntity } from './entities/token.entity.js';
import type { Identity } from './identity.js';

export type TokenRow = Omit<Row<TokenEntity>, 'hash'>;

const ADMIN: Identity = { name: 'admin', role: 'admin', read_rows: true, tables: null, passed_only: false };
const FIELDS = 'name, role, read_rows, tables, passed_only, expires_at, created_at, revoked_at';

const newToken = () => `tg_${randomBytes(24).toString('base64url')}`;

/**
 * The hash of a token or a session's secret. Only hashes are stored or compared, so neither the database nor the time
 * of an answer gives a token away.
 */
export const hashOf = (token: string) => createHash('sha256').update(token).digest('hex');

/** Makes and revokes the API's tokens, and tells whom a token stands for. */
@Injectable()
export class TokenStore {
  /** An admin token that lasts as long as this process. Commands that are run in the server's own folder use it. */
  readonly processToken = newToken();

  constructor(
    private readonly database: Database,
    @Inject(SETTINGS) private readonly settings: Settings,
    @Inject(CLOCK) private readonly clock: Clock,
  ) {}

  identify(token: string): Promise<Identity | undefined> {
    return this.identifyHash(hashOf(token));
  }

  async identifyHash(hash: string): Promise<Identity | undefined> {
    const { adminToken } = this.settings;
    if (hash === hashOf(this.processToken)) return { ...ADMIN, name: localUser() };
    const isAdmin =
      adminToken === undefined ? await isAdminTokenHash(this.database, hash) : hash === hashOf(adminToken);
    if (isAdmin) return ADMIN;
    return this.database.maybe(
      `SELECT name, role, read_rows, tables, passed_only FROM tokens
       WHERE hash = $1 AND revoked_at IS NULL AND (expires_at IS NULL OR expires_at > $2)`,
      [hash, this.clock.now()],
    );
  }

  /** Says why `identify` gave nothing for a token. */
  async whyRefused(token: string): Promise<string> {
    const found = await this.database.repository(TokenEntity).findOneBy({ hash: hashOf(token) });
    if (!found?.expires_at || found.revoked_at) return 'The server does not know this token.';
    return `The token ${found.name} expired at ${found.expires_at.toISOString()}.`;
  }

  async list(): Promise<TokenRow[]> {
    const tokens = await this.database.repository(TokenEntity).find({ order: { created_at: 'ASC' } });
    return tokens.map(({ hash: _hash, ...token }) => token);
  }

  /** Makes a token. The result is the only place where the token itself is ever seen. */
  create({ name, ...grant }: Identity, expires_at: Date | null, actor: Actor): Promise<TokenRow & { token: string }> {
    if (expires_at && expires_at <= this.clock.now())
      throw new TidegateError(
        'invalid_request',
        `expires_at is ${expires_at.toISOString()}, which is over. Give a later time.`,
      );
    const token = newToken();
    return this.database.transaction(async (sql) => {
      const row = await sql.maybe<TokenRow>(
        `INSERT INTO tokens (name, hash, role, read_rows, tables, passed_only, expires_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING RETURNING ${FIELDS}`,
        [name, hashOf(token), grant.role, grant.read_rows, grant.tables, grant.passed_only, expires_at],
      );
      if (!row || name === ADMIN.name)
        throw new TidegateError('token_exists', `A token named ${name} is in use. Revoke it, or choose another name.`);
      await audit(sql, actor, 'token.create', name, { ...grant, expires_at });
      return { ...row, token };
    });
  }

  revoke(name: string, actor: Actor): Promise<TokenRow> {
    return this.database.transaction(async (sql) => {
      const row = await sql.maybe<TokenRow>(
        `UPDATE tokens SET revoked_at = now() WHERE name = $1 AND revoked_at IS NULL RETURNING ${FIELDS}`,
        [name],
      );
      if (!row)
        throw new TidegateError('token_not_found', `No token named ${name} is in use. List them with: tidegate tokens`);
      await audit(sql, actor, 'token.revoke', name);
      return row;
    });
  }

  /** Makes the admin token, if none is set and none has been made. Returns a line that says where it is. */
  async ensureAdminToken(): Promise<string> {
    if (this.settings.adminToken !== undefined) return 'The admin token is the one in TIDEGATE_ADMIN_TOKEN.';
    const file = path.join(this.settings.stateFolder, 'admin-token');
    const token = newToken();
    // The file is written before the commit, so there is never a token that nobody can read.
    await this.database.transaction(async (sql) => {
      if (!(await setFirstAdminToken(sql, hashOf(token)))) return;
      await makeStateFolder(this.settings);
      await namingFullDisk(file, writeFile(file, `${token}\n`, { mode: 0o600 }));
    });
    const saved = await unlessMissing(readFile(file, 'utf8'));
    return saved !== undefined && (await this.identify(saved.trim()))
      ? `The admin token is in ${file}`
      : 'The admin token is the one made at the first start. To replace it, set TIDEGATE_ADMIN_TOKEN.';
  }
}
