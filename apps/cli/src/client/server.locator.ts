import { existsSync } from 'node:fs';
import path from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { required, type Settings, TidegateError } from '@tidegate/core';
import type { RunPage, RunView } from '@tidegate/runs';
import { ApiClient, type Endpoint, type EndpointSource } from './api.client.js';
import { announceServer, findAnnounced } from './server.file.js';

const BUSY_WAIT_MS = 60_000;
const PAUSE_MS = 200;

/** Whether commands in this folder talk to embedded state, which follows the folder's files. */
export async function isEmbedded(settings: Settings): Promise<boolean> {
  return !settings.url && !settings.databaseUrl && (await findAnnounced(settings))?.embedded !== false;
}

/** Finds the server: the one at TIDEGATE_URL, else the one serving this folder, else one that it starts for the call. */
export class ServerLocator implements EndpointSource {
  private endpoint: Endpoint | undefined;
  private stopOwn: (() => Promise<void>) | undefined;
  /** Set once a server on PostgreSQL has been found. Embedded state is then no stand-in for it. */
  private isShared = false;

  constructor(
    private readonly settings: Settings,
    private readonly needsWorker: boolean,
    private readonly say: (line: string) => void,
  ) {}

  async find(): Promise<Endpoint> {
    const { url, token } = this.settings;
    return (this.endpoint ??= url ? { url, token } : await this.findOrStart());
  }

  /** A local server may have been another command's, which has ended. A remote one may be restarting. */
  async lost(): Promise<boolean> {
    if (this.stopOwn) return false;
    this.endpoint = undefined;
    await setTimeout(PAUSE_MS);
    return true;
  }

  async close(): Promise<void> {
    await this.stopOwn?.();
  }

  private async findOrStart(): Promise<Endpoint> {
    const { settings } = this;
    const deadline = Date.now() + BUSY_WAIT_MS;
    for (;;) {
      const announced = await findAnnounced(settings);
      this.isShared ||= announced?.embedded === false;
      if (announced) return announced;
      if (this.isShared && !settings.databaseUrl) {
        throw new TidegateError(
          'server_unreachable',
          'The server of this folder has stopped. Start it again with: tidegate serve',
        );
      }
      try {
        return await this.start();
      } catch (error) {
        // Its holder is starting or stopping, and will soon answer or be gone.
        if (!(error instanceof TidegateError && error.code === 'folder_busy') || Date.now() > deadline) throw error;
        await setTimeout(PAUSE_MS);
      }
    }
  }

  private async start(): Promise<Endpoint> {
    const settings = { ...this.settings, host: '127.0.0.1', port: 0 };
    const embedded = !settings.databaseUrl;
    if (embedded && ![settings.stateFolder, path.join(settings.folder, 'tidegate.yml')].some(existsSync))
      throw noProject(settings);

    const { startServer } = await import('@tidegate/server');
    const server = await startServer({ settings, api: true, worker: this.needsWorker });
    const endpoint = required(server.api, 'the API');
    const withdraw = embedded ? await announceServer(settings, endpoint) : undefined;
    this.stopOwn = async () => {
      try {
        if (embedded && this.needsWorker) await this.finishOtherRuns();
      } finally {
        await withdraw?.();
        await server.close();
      }
    };
    return endpoint;
  }

  /** Embedded runs have no other worker: those that a killed process left, and those of other commands. */
  private async finishOtherRuns(): Promise<void> {
    const [client, mentioned] = [new ApiClient(this), new Set<string>()];
    for (;;) {
      const active: RunView[] = [];
      for (const state of ['QUEUED', 'RUNNING']) {
        active.push(...(await client.call<RunPage>('GET', ['runs'], { query: { state } })).items);
      }
      if (active.length === 0) return;
      for (const { id, job } of active.filter((run) => !mentioned.has(run.id))) {
        mentioned.add(id);
        this.say(`Waiting for the run ${id} of ${job}, which has not finished either.`);
      }
      await setTimeout(PAUSE_MS);
    }
  }
}

export function noProject({ folder }: Settings): TidegateError {
  return new TidegateError(
    'no_project',
    `There is no tidegate.yml in ${folder}. Name the project's folder with -C, or make one with: tidegate init`,
  );
}
