import { existsSync } from 'node:fs';
import path from 'node:path';
import { readSettings, required, type Settings } from '@tidegate/core';
import { ApiClient } from '../client/api.client.js';
import { announceServer } from '../client/server.file.js';
import type { Context } from '../context.js';
import { loadProject, sayWarnings } from './project.commands.js';

interface Options {
  port?: string;
  pool?: string[];
  concurrency?: number;
  allowCommands?: boolean;
}

/** A flag wins over its setting. */
function settingsOf(context: Context, { port, pool, concurrency }: Options): Settings {
  const flags = Object.entries({
    TIDEGATE_PORT: port,
    TIDEGATE_POOLS: pool?.join(),
    TIDEGATE_WORKER_CONCURRENCY: concurrency?.toString(),
  });
  return readSettings(context.options.folder, {
    ...process.env,
    ...Object.fromEntries(flags.filter(([, value]) => value !== undefined)),
  });
}

export async function serve(context: Context, options: Options & { worker: boolean }): Promise<void> {
  const settings = settingsOf(context, options);
  const hasProject = existsSync(path.join(settings.folder, 'tidegate.yml'));
  const project = hasProject && !settings.databaseUrl ? await loadProject(context) : undefined;
  const { makeStateFolder, runUntilSignal } = await import('@tidegate/server');
  await runUntilSignal(
    settings,
    { api: true, worker: options.worker, schedules: true, allowCommands: options.allowCommands },
    async (server) => {
      const endpoint = required(server.api, 'the API');
      const client = new ApiClient({ find: () => Promise.resolve(endpoint), lost: () => Promise.resolve(false) });
      if (project) sayWarnings(context, (await project.send(client)).warnings);
      // A folder that is no project, and may not be writable, has no commands to find its server.
      if (!hasProject && !existsSync(settings.stateFolder)) return undefined;
      await makeStateFolder(settings);
      return announceServer(settings, endpoint);
    },
  );
}

export async function worker(context: Context, options: Options): Promise<void> {
  const { runUntilSignal } = await import('@tidegate/server');
  await runUntilSignal(settingsOf(context, options), {
    api: false,
    worker: true,
    allowCommands: options.allowCommands,
    probes: options.port !== undefined,
  });
}
