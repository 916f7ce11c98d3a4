import path from 'node:path';
import { TidegateError } from './errors.js';
import { STATE_FOLDER } from './names.js';
import { Secrets } from './secrets.js';

export type Environment = Readonly<Record<string, string | undefined>>;

export interface Settings {
  folder: string;
  stateFolder: string;
  /** Unset means embedded state. */
  databaseUrl: string | undefined;
  redisUrl: string | undefined;
  lake: string;
  dataRoots: [string, ...string[]];
  host: string;
  port: number;
  adminToken: string | undefined;
  workerConcurrency: number;
  leaseSeconds: number;
  /** How long a source file must stay unchanged before a stream takes it. */
  settleMs: number;
  /** Where the links in alerts lead. Unset means the server's own address. */
  publicUrl: string | undefined;
  secrets: Secrets;
  /** For clients: the server to call, and the token to send it. */
  url: string | undefined;
  token: string | undefined;
}

/** Reads the `TIDEGATE_` settings. Relative paths start at the project folder. A bad value throws. */
export function readSettings(projectFolder: string, env: Environment): Settings {
  const folder = path.resolve(projectFolder);
  const stateFolder = path.join(folder, STATE_FOLDER);
  const text = (name: string) => (env[`TIDEGATE_${name}`] ?? '').trim() || undefined;
  const refuse = (name: string, rule: string) => new TidegateError('invalid_setting', `TIDEGATE_${name} ${rule}`);

  // A URL can hold a password, so the message leaves its value out.
  const url = (name: string, ...schemes: string[]) => {
    const value = text(name);
    if (value === undefined || schemes.some((scheme) => value.startsWith(scheme))) return value;
    throw refuse(name, `must be a URL that starts with ${schemes.join(' or ')}`);
  };
  const integer = (name: string, fallback: number, min: number, max: number) => {
    const value = text(name) ?? String(fallback);
    if (/^\d+$/.test(value) && Number(value) >= min && Number(value) <= max) return Number(value);
    throw refuse(name, `is "${value}". Set it to a whole number from ${min} to ${max}.`);
  };
  const localPath = (name: string, value: string) => {
    if (value.includes('://')) throw refuse(name, `is "${value}". Set it to a folder on this machine.`);
    return path.resolve(folder, value);
  };

  const databaseUrl = url('DATABASE_URL', 'postgres://', 'postgresql://');
  const redisUrl = url('REDIS_URL', 'redis://', 'rediss://');
  if (redisUrl && !databaseUrl) throw refuse('REDIS_URL', 'needs TIDEGATE_DATABASE_URL too. Set both, or neither.');

  const roots = text('DATA_ROOTS') ?? '';
  localPath('DATA_ROOTS', roots);
  const [firstRoot = folder, ...otherRoots] = roots
    .split(path.delimiter)
    .filter(Boolean)
    .map((root) => localPath('DATA_ROOTS', root));

  return {
    folder,
    stateFolder,
    databaseUrl,
    redisUrl,
    lake: localPath('LAKE', text('LAKE') ?? path.join(stateFolder, 'lake')),
    dataRoots: [firstRoot, ...otherRoots],
    host: text('HOST') ?? '127.0.0.1',
    port: integer('PORT', 7433, 0, 65535),
    adminToken: text('ADMIN_TOKEN'),
    workerConcurrency: integer('WORKER_CONCURRENCY', 4, 1, 1000),
    leaseSeconds: integer('LEASE_SECONDS', 30, 1, 3600),
    settleMs: integer('SETTLE_MS', 1000, 0, 3_600_000),
    publicUrl: url('PUBLIC_URL', 'http://', 'https://')?.replace(/\/+$/, ''),
    secrets: new Secrets(env),
    url: url('URL', 'http://', 'https://'),
    token: text('TOKEN'),
  };
}
