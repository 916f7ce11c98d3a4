import { existsSync } from 'node:fs';
import path from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { type Settings, TidegateError } from '@tidegate/core';
import type { RunPage, RunView, TaskView } from '@tidegate/runs';
import type { ProcessRoles } from '@tidegate/runtime';
import { printable } from '../output/text.js';
import { ApiClient, type Endpoint, type EndpointSource } from './api.client.js';
import { readLogin } from './login.file.js';
import { announceServer, findAnnounced } from './server.file.js';

const BUSY_WAIT_MS = 60_000;
const PAUSE_MS = 200;

/** Whether commands in this folder talk to embedded state, which follows the folder's files. */
export async function isEmbedded(settings: Settings): Promise<boolean> {
  return !settings.url && !settings.databaseUrl && (await findAnnounced(settings))?.embedded !== false;
}

/** What a server that is started for the call must be able to do. */
export type Needs = Pick<ProcessRoles, 'worker' | 'allowCommands'>;

/** Finds the server: the one at TIDEGATE_URL, else the one serving this folder, else one that it starts for the call. */
export class ServerLocator implements EndpointSource {
  private endpoint: Endpoint | undefined;
  /** Stops the server that this command started. It is undefined if the command uses another process's server. */
  private stopOwn: (() => Promise<void>) | undefined;
  /**
   * Set once a server on PostgreSQL has been found. If that server stops, an embedded one must not be started in its
   * place.
   */
  private isShared = false;
  private hasWarned = false;

  constructor(
    private readonly settings: Settings,
    private readonly needs: Needs,
    private readonly say: (line: string) => void,
  ) {}

  async find(): Promise<Endpoint> {
    const { url, token } = this.settings;
    this.endpoint ??= url ? { url, token: token ?? (await readLogin(url)) } : await this.findOrStart();
    if (this.needs.allowCommands && !this.stopOwn && !this.hasWarned) {
      this.hasWarned = true;
      this.say("warning: --allow-commands has no effect, since a server is running. Give it to that server's workers.");
    }
    return { url: this.endpoint.url, token: token ?? this.endpoint.token };
  }

  /** A local server may have been another command's, which has ended. A remote one may be restarting. */
  async lost(): Promise<boolean> {
    if (this.stopOwn) return false;
    this.endpoint = undefined;
    await setTimeout(PAUSE_MS);
    return true;
  }

  /**
   * Cancels a run that would wait for ever, and throws. With embedded state the only worker is this process's own, so
   * without `--allow-commands` nothing will ever run a command task.
   */
  async cancelIfStuck({ id, ended_at, tasks }: RunView): Promise<void> {
    const noWorkerRunsCommands = this.stopOwn && !this.settings.databaseUrl && !this.needs.allowCommands;
    if (ended_at || !noWorkerRunsCommands || !areAllWaitingOnCommands(tasks)) return;
    // A job task waits for another run, so the tasks of all active runs count.
    const everyTask = (await this.activeRuns()).flatMap((run) => run.tasks);
    if (!areAllWaitingOnCommands(everyTask) || !everyTask.some(isWaitingCommand)) return;
    await new ApiClient(this).call('POST', ['runs', id, 'cancel'], { body: { reason: 'No worker may run commands' } });
    throw new TidegateError(
      'commands_not_allowed',
      `The run ${id} waits on a command or a program, which this worker may not run, and was canceled. To go on: tidegate repair ${id} --allow-commands`,
    );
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
        // The process that has locked the folder is starting or stopping, and will soon answer or be gone.
        const isBusy = error instanceof TidegateError && error.code === 'folder_busy';
        if (!isBusy || Date.now() > deadline) throw error;
        await setTimeout(PAUSE_MS);
      }
    }
  }

  private async start(): Promise<Endpoint> {
    const settings = { ...this.settings, host: '127.0.0.1', port: 0 };
    const embedded = !settings.databaseUrl;
    const signsOfProject = [settings.stateFolder, path.join(settings.folder, 'tidegate.yml')];
    if (embedded && !signsOfProject.some(existsSync)) throw noProject(settings);

    const { startControlPlane } = await import('../server/server.js');
    const alerts: string[] = [];
    const server = await startControlPlane({
      ...this.needs,
      // This server's own port is gone with the command, so links lead to where `serve` would listen.
      settings: { ...settings, publicUrl: settings.publicUrl ?? `http://127.0.0.1:${this.settings.port}` },
      api: true,
      onAlert: ({ destination, alert, error, willRetry }) => {
        const retryNote = willRetry ? ', which the next command or server will try again' : '';
        if (error) alerts.push(`Could not alert ${destination}${retryNote}: ${error}`);
        else alerts.push(`Alerted ${destination}: ${alert.summary}`);
      },
    });
    const endpoint = server.api;
    let withdraw: (() => Promise<void>) | undefined;
    try {
      if (embedded) withdraw = await announceServer(settings, endpoint);
    } catch (error) {
      await server.close();
      throw error;
    }
    this.stopOwn = async () => {
      try {
        if (embedded && this.needs.worker) await this.finishOtherRuns();
      } catch (error) {
        // With a full disk the other runs can't finish now. They go on at the next start.
        if (!(error instanceof TidegateError && error.code === 'storage_failed')) throw error;
      } finally {
        await withdraw?.();
        await server.close();
        for (const line of alerts) this.say(printable(line));
      }
    };
    return endpoint;
  }

  private async activeRuns(): Promise<RunView[]> {
    const pages = ['QUEUED', 'RUNNING'].map((state) =>
      new ApiClient(this).call<RunPage>('GET', ['runs'], { query: { state } }),
    );
    return (await Promise.all(pages)).flatMap(({ items }) => items);
  }

  /**
   * Waits for the other active runs, such as those of other commands or of a killed process. With embedded state this
   * process has the only worker, so they would stop with it.
   */
  private async finishOtherRuns(): Promise<void> {
    const mentioned = new Set<string>();
    const canGoOn = ({ runs_commands, state, waiting_reason }: TaskView) =>
      (state === 'RUNNING' && waiting_reason !== 'child_run') || (!runs_commands && waiting_reason === 'worker');
    for (;;) {
      const active = (await this.activeRuns()).filter(({ tasks }) => tasks.some(canGoOn));
      if (active.length === 0) return;
      for (const { id, job } of active.filter((run) => !mentioned.has(run.id))) {
        mentioned.add(id);
        this.say(`Waiting for the run ${id} of ${job}, which has not finished either.`);
      }
      await setTimeout(PAUSE_MS);
    }
  }
}

/** Whether every task with an unfinished attempt is a command, or a job task, which only waits for another run. */
function areAllWaitingOnCommands(tasks: readonly TaskView[]): boolean {
  const unfinished = tasks.filter(({ attempts }) => attempts.at(-1)?.ended_at === null);
  return unfinished.every(({ kind, runs_commands }) => runs_commands || kind === 'job');
}

function isWaitingCommand({ runs_commands, state }: TaskView): boolean {
  return runs_commands && (state === 'QUEUED' || state === 'RETRYING');
}

export function noProject({ folder }: Settings): TidegateError {
  return new TidegateError(
    'no_project',
    `There is no tidegate.yml in ${folder}. Name the project's folder with -C, or make one with: tidegate init`,
  );
}
