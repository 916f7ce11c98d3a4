import { existsSync } from 'node:fs';
import path from 'node:path';
import { readSettingsWithFlags, type SettingFlags } from '@tidegate/core';
import type { Context } from '../context.js';
import { loadProject } from './project.commands.js';

// The servers are loaded only when they are asked for, since most commands start far sooner without them.

interface Options extends SettingFlags {
  allowCommands?: boolean;
}

export async function serve(context: Context, options: Options & { worker: boolean }): Promise<void> {
  const settings = readSettingsWithFlags(context.options.folder, options);
  const hasProject = existsSync(path.join(settings.folder, 'tidegate.yml'));
  const project = hasProject && !settings.databaseUrl ? await loadProject(context) : undefined;
  const { runControlPlane } = await import('../server/foreground.js');
  await runControlPlane({
    settings,
    roles: { worker: options.worker, allowCommands: options.allowCommands },
    hasProject,
    deploy: async (client) => {
      if (project) context.sayProblems('warning', (await project.send(client)).warnings);
    },
  });
}

export async function worker(context: Context, options: Options): Promise<void> {
  const settings = readSettingsWithFlags(context.options.folder, options);
  const { runWorker } = await import('../server/foreground.js');
  await runWorker(settings, { allowCommands: options.allowCommands, probes: options.port !== undefined });
}
