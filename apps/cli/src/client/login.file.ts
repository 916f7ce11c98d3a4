import { randomUUID } from 'node:crypto';
import { mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import path from 'node:path';
import { unlessMissing } from '@tidegate/core';

/** Each server's login is a file of its own, in the user's folder of settings. */
function fileFor(url: string): string {
  const settings = process.env.XDG_CONFIG_HOME || path.join(homedir(), '.config');
  const server = url.replace(/\/+$/, '').toLowerCase();
  return path.join(settings, 'tidegate', 'logins', encodeURIComponent(server));
}

/** The bearer token that `tidegate login` got from this server, if it has one. */
export async function readLogin(url: string): Promise<string | undefined> {
  return (await unlessMissing(readFile(fileFor(url), 'utf8')))?.trim() || undefined;
}

/** Keeps a bearer token where only this user can read it. */
export async function saveLogin(url: string, token: string): Promise<void> {
  const file = fileFor(url);
  const draft = `${file}.${randomUUID()}.tmp`;
  await mkdir(path.dirname(file), { recursive: true, mode: 0o700 });
  await writeFile(draft, `${token}\n`, { mode: 0o600 });
  await rename(draft, file);
}

export function forgetLogin(url: string): Promise<void> {
  return rm(fileFor(url), { force: true });
}
