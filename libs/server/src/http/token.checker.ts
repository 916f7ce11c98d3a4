import { createHash, randomBytes } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { Inject, Injectable } from '@nestjs/common';
import { type Settings, unlessMissing } from '@tidegate/core';
import { Database } from '@tidegate/database';
import { SETTINGS } from '../services.module.js';
import { makeStateFolder } from '../startup/storage.js';

const newToken = () => `tg_${randomBytes(24).toString('base64url')}`;

/** Only hashes are stored or compared, so neither the database nor the time of an answer gives a token away. */
const hashOf = (token: string) => createHash('sha256').update(token).digest('hex');

@Injectable()
export class TokenChecker {
  /** For commands in the server's own folder. */
  readonly processToken = newToken();

  constructor(
    @Inject(Database) private readonly database: Database,
    @Inject(SETTINGS) private readonly settings: Settings,
  ) {}

  async accepts(token: string): Promise<boolean> {
    const hash = hashOf(token);
    if (hash === hashOf(this.processToken)) return true;
    const { adminToken } = this.settings;
    if (adminToken !== undefined) return hash === hashOf(adminToken);
    return this.database.won('SELECT FROM installation WHERE admin_token_hash = $1', [hash]);
  }

  /** Makes the admin token, if none is set and none has been made. Returns a line that says where it is. */
  async ensureAdminToken(): Promise<string> {
    if (this.settings.adminToken !== undefined) return 'The admin token is the one in TIDEGATE_ADMIN_TOKEN.';
    const file = path.join(this.settings.stateFolder, 'admin-token');
    const token = newToken();
    // The file is written before the commit, so there is never a token that nobody can read.
    await this.database.transaction(async (sql) => {
      if (
        !(await sql.won('UPDATE installation SET admin_token_hash = $1 WHERE admin_token_hash IS NULL RETURNING id', [
          hashOf(token),
        ]))
      )
        return;
      await makeStateFolder(this.settings);
      await writeFile(file, `${token}\n`, { mode: 0o600 });
    });
    const saved = await unlessMissing(readFile(file, 'utf8'));
    return saved !== undefined && (await this.accepts(saved.trim()))
      ? `The admin token is in ${file}`
      : 'The admin token is the one made at the first start. To replace it, set TIDEGATE_ADMIN_TOKEN.';
  }
}
