import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { type Settings, TidegateError, unlessMissing } from '@tidegate/core';
import type { NamedTarget } from '@tidegate/definitions';
import { decode } from './project.files.js';

const sameServer = (a: string | undefined, b: string | undefined) =>
  a !== undefined && a.replace(/\/+$/, '') === b?.replace(/\/+$/, '');

/** The target that a command is for, with the server that goes with it. One that is asked for wins over TIDEGATE_URL. */
export async function findTarget(
  settings: Settings,
  wanted: string | undefined,
  sources: Record<string, string>,
): Promise<NamedTarget | undefined> {
  const bytes = await unlessMissing(readFile(path.join(settings.folder, 'tidegate.yml')));
  const text = bytes ? decode(bytes, 'tidegate.yml') : 'name: none';
  if (wanted === undefined && !/^\s*["']?targets["']?\s*:/m.test(text)) return undefined;
  const { chooseTarget, readProject, readTargets } = await import('@tidegate/definitions');
  const targets = readTargets((sources['tidegate.yml'] = text));
  // That names the place.
  if (!targets) readProject({ 'tidegate.yml': text });
  const target = chooseTarget(targets ?? {}, wanted);
  if (!target) return undefined;

  const url = wanted === undefined ? (settings.url ?? target.url) : (target.url ?? settings.url);
  const isOwn = sameServer(url, target.url);
  const [owner] = Object.entries(targets ?? {}).find(([, other]) => sameServer(url, other.url)) ?? [];
  if (owner && !isOwn) {
    const message = `TIDEGATE_URL is the server of the target ${owner}, and this command is for ${target.name}. Add --target ${owner}, or unset TIDEGATE_URL.`;
    throw new TidegateError('invalid_setting', message);
  }
  return { ...target, url, token: isOwn ? target.token : undefined };
}
