import { totalmem } from 'node:os';
import path from 'node:path';
import {
  type LineageSettings,
  readLineageSettings,
  readTraceSettings,
  type TraceSettings,
} from './company.settings.js';
import type { Environment } from './environment.js';
import { TidegateError } from './errors.js';
import { DEFAULT_POOL, NAME_PATTERN, NAME_RULE, STATE_FOLDER } from './names.js';
import { Secrets } from './secrets.js';
import { describeUnknownSettings } from './unknown.settings.js';

/** How to reach S3. What is unset is left to the AWS SDK's own look-up. */
export interface S3Settings {
  endpoint: string | undefined;
  region: string | undefined;
  credentials: { accessKeyId: string; secretAccessKey: string; sessionToken?: string } | undefined;
}

/** How people sign in through an OpenID Connect provider. */
export interface OidcSettings {
  issuer: string;
  clientId: string;
  clientSecret: string | undefined;
  /** What each group may do, as JSON or YAML. `GroupGrants` checks it. */
  groups: string;
  groupsClaim: string;
  scopes: string;
  /** How long a sign-in lasts. */
  hours: number;
}

/** The settings of a process. docs/reference/settings.md says what each means. */
export interface Settings {
  folder: string;
  stateFolder: string;
  /** The PostgreSQL server to use. Unset means embedded state. */
  databaseUrl: string | undefined;
  databaseSeconds: number;
  redisUrl: string | undefined;
  lake: string;
  dataRoots: [string, ...string[]];
  host: string;
  port: number;
  adminToken: string | undefined;
  workerConcurrency: number;
  pools: string[];
  leaseSeconds: number;
  stopSeconds: number;
  s3: S3Settings;
  cacheMb: number;
  memoryMb: number;
  queryMemoryMb: number;
  querySeconds: number;
  requestsPerSecond: number;
  failedSignIns: number;
  proxies: number;
  keepVersionsDays: number;
  keepRunsDays: number;
  logFormat: 'json' | 'text';
  /** How long a source file must stay unchanged before a stream takes it. */
  settleMs: number;
  /** Where the links in alerts lead. Unset means the server's own address. */
  publicUrl: string | undefined;
  oidc: OidcSettings | undefined;
  traces: TraceSettings | undefined;
  lineage: LineageSettings | undefined;
  secrets: Secrets;
  /** For clients: the server to call, and the token to send it. */
  url: string | undefined;
  token: string | undefined;
  target: string | undefined;
  /** A warning for each variable that looks like a setting, and has no effect. */
  warnings: string[];
}

/** Reads the `TIDEGATE_` settings. Relative paths start at the project folder. A bad value throws. */
export function readSettings(projectFolder: string, env: Environment): Settings {
  const folder = path.resolve(projectFolder);
  const stateFolder = path.join(folder, STATE_FOLDER);
  const known = new Set<string>();
  const text = (name: string) => {
    known.add(name);
    return (env[`TIDEGATE_${name}`] ?? '').trim() || undefined;
  };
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
  const location = (name: string, value: string) => {
    if (/^s3:\/\/[\w.-]+(?:\/[^/]+)*\/?$/.test(value)) return value.replace(/\/$/, '');
    if (value.includes('://'))
      throw refuse(name, `has "${value}". Give a folder on this machine, or s3://BUCKET/PREFIX.`);
    return path.resolve(folder, value);
  };

  const databaseUrl = url('DATABASE_URL', 'postgres://', 'postgresql://');
  const redisUrl = url('REDIS_URL', 'redis://', 'rediss://');
  if (redisUrl && !databaseUrl) throw refuse('REDIS_URL', 'needs TIDEGATE_DATABASE_URL too. Set both, or neither.');

  // The colon of `s3://` doesn't separate two roots.
  const [firstRoot = folder, ...otherRoots] = (text('DATA_ROOTS') ?? '')
    .split(new RegExp(`${path.delimiter}(?!//)`))
    .filter(Boolean)
    .map((root) => location('DATA_ROOTS', root));

  const pools = (text('POOLS') ?? DEFAULT_POOL).split(/\s*,\s*/);
  if (!pools.every((pool) => NAME_PATTERN.test(pool)))
    throw refuse('POOLS', `must be names with commas between: ${NAME_RULE}.`);
  const logFormat = text('LOG') ?? (databaseUrl && !process.stderr.isTTY ? 'json' : 'text');
  if (logFormat !== 'json' && logFormat !== 'text') throw refuse('LOG', `is "${logFormat}". Set it to json or text.`);

  const issuer = url('OIDC_ISSUER', 'https://', 'http://');
  const clientId = text('OIDC_CLIENT_ID');
  const groups = text('OIDC_GROUPS');
  const oidcOptions = {
    clientSecret: text('OIDC_CLIENT_SECRET'),
    groupsClaim: text('OIDC_GROUPS_CLAIM') ?? 'groups',
    scopes: text('OIDC_SCOPES') ?? 'openid profile email',
    hours: integer('OIDC_HOURS', 12, 1, 720),
  };
  const oidc = issuer && clientId && groups ? { issuer, clientId, groups, ...oidcOptions } : undefined;
  if (!oidc && (issuer ?? clientId ?? groups ?? oidcOptions.clientSecret))
    throw refuse(
      'OIDC_ISSUER,',
      'TIDEGATE_OIDC_CLIENT_ID and TIDEGATE_OIDC_GROUPS go together. Set all three, or none.',
    );
  if (issuer && !/^https:|^http:\/\/(?:localhost|127\.0\.0\.1|\[::1\])(?:[:/]|$)/.test(issuer))
    throw refuse('OIDC_ISSUER', 'must start with https://, unless the provider is on this machine.');
  const { traces, warning: traceWarning } = readTraceSettings(env);

  // In a container, the machine's memory is the container's limit.
  const machineMb = Math.min(process.constrainedMemory() || Infinity, totalmem()) / 2 ** 20;

  const settings: Omit<Settings, 'warnings'> = {
    folder,
    stateFolder,
    databaseUrl,
    databaseSeconds: integer('DATABASE_SECONDS', 90, 1, 86_400),
    redisUrl,
    lake: location('LAKE', text('LAKE') ?? path.join(stateFolder, 'lake')),
    dataRoots: [firstRoot, ...otherRoots],
    host: text('HOST') ?? '127.0.0.1',
    port: integer('PORT', 7433, 0, 65535),
    adminToken: text('ADMIN_TOKEN'),
    workerConcurrency: integer('WORKER_CONCURRENCY', 4, 1, 1000),
    pools: [...new Set(pools)],
    stopSeconds: integer('STOP_SECONDS', 25, 0, 86_400),
    s3: readS3Settings(env),
    cacheMb: integer('CACHE_MB', 4096, 0, 100_000_000),
    memoryMb: integer('MEMORY_MB', Math.max(Math.floor(machineMb * 0.75), 512), 512, 100_000_000),
    queryMemoryMb: integer('QUERY_MEMORY_MB', 1024, 64, 100_000_000),
    querySeconds: integer('QUERY_SECONDS', 60, 1, 86_400),
    requestsPerSecond: integer('REQUESTS_PER_SECOND', 500, 1, 1_000_000),
    failedSignIns: integer('FAILED_SIGN_INS', 100, 1, 1_000_000),
    proxies: integer('PROXIES', 0, 0, 10),
    keepVersionsDays: integer('KEEP_VERSIONS_DAYS', 30, 1, 100_000),
    keepRunsDays: integer('KEEP_RUNS_DAYS', 400, 1, 100_000),
    logFormat,
    leaseSeconds: integer('LEASE_SECONDS', 30, 1, 3600),
    settleMs: integer('SETTLE_MS', 1000, 0, 3_600_000),
    publicUrl: url('PUBLIC_URL', 'http://', 'https://')?.replace(/\/+$/, ''),
    oidc,
    traces,
    lineage: readLineageSettings(env),
    secrets: new Secrets(env),
    url: url('URL', 'http://', 'https://'),
    token: text('TOKEN'),
    target: text('TARGET'),
  };
  const warnings = describeUnknownSettings(env, known);
  if (traceWarning) warnings.push(traceWarning);
  return { ...settings, warnings };
}

function readS3Settings(env: Environment): S3Settings {
  const aws = (name: string) => env[`AWS_${name}`] || undefined;
  const accessKeyId = aws('ACCESS_KEY_ID');
  const secretAccessKey = aws('SECRET_ACCESS_KEY');
  const sessionToken = aws('SESSION_TOKEN');
  return {
    endpoint: aws('ENDPOINT_URL_S3') ?? aws('ENDPOINT_URL'),
    region: aws('REGION') ?? aws('DEFAULT_REGION'),
    credentials: accessKeyId && secretAccessKey ? { accessKeyId, secretAccessKey, sessionToken } : undefined,
  };
}

/** The name under which a command acts where it needs no token. */
export const localUser = () => `local:${process.env.USER ?? process.env.USERNAME ?? 'user'}`;

/** The flags of a server's process that stand for a setting. */
export interface SettingFlags {
  port?: string;
  pool?: string[];
  concurrency?: number | string;
}

/** Reads this process's settings. A flag wins over its setting. */
export function readSettingsWithFlags(projectFolder: string, { port, pool, concurrency }: SettingFlags): Settings {
  const env = { ...process.env };
  if (port !== undefined) env.TIDEGATE_PORT = port;
  if (pool !== undefined) env.TIDEGATE_POOLS = pool.join();
  if (concurrency !== undefined) env.TIDEGATE_WORKER_CONCURRENCY = String(concurrency);
  return readSettings(projectFolder, env);
}
