import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { gunzipSync } from 'node:zlib';
import { DuckDBInstance } from '@duckdb/node-api';
import type { Api } from './api.js';

const GZIP_START = Buffer.from([0x1f, 0x8b]);

/** The files under a folder that have this text anywhere. Parquet and gzip are searched as they are, and unpacked too. */
export async function filesWith(folder: string, text: string): Promise<string[]> {
  const duckdb = await (await DuckDBInstance.create()).connect();
  const found: string[] = [];
  for (const name of readdirSync(folder, { recursive: true }) as string[]) {
    const file = path.join(folder, name);
    if (!statSync(file).isFile()) continue;
    const bytes = readFileSync(file);
    const forms: (Buffer | string)[] = [bytes];
    if (bytes.subarray(0, 2).equals(GZIP_START)) forms.push(gunzipSync(bytes));
    if (bytes.subarray(0, 4).toString() === 'PAR1') {
      const sql = 'SELECT t::VARCHAR FROM read_parquet($1, hive_partitioning = false) t';
      forms.push((await duckdb.runAndReadAll(sql, [file.replace(/[*?[]/g, '[$&]')])).getRows().join());
    }
    if (forms.some((form) => form.includes(text))) found.push(name);
  }
  duckdb.closeSync();
  return found;
}

/** The entries of a new backup that have this text. A backup has every row of the database, and the lake's files. */
export async function backupEntriesWith({ url, token }: Api, text: string): Promise<string[]> {
  const response = await fetch(`${url}/api/v1/backup`, { headers: { authorization: `Bearer ${token}` } });
  const folder = mkdtempSync(path.join(tmpdir(), 'tidegate-unpacked-'));
  try {
    execFileSync('tar', ['-x', '-C', folder], { input: Buffer.from(await response.arrayBuffer()) });
    return await filesWith(folder, text);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
