import 'reflect-metadata';
import { type DynamicModule, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { AlertCourier, type DeliveryAttempt } from '@tidegate/alerts';
import { type Clock, type ErrorReporter, messageOf, type Settings, systemClock } from '@tidegate/core';
import type { FaultPoints } from '@tidegate/pipelines';
import { QualityMonitor } from '@tidegate/quality';
import { Reconciler, WorkerHeartbeat } from '@tidegate/runs';
import { ContinuousDriver, DeadlineWatcher, FileWatcher, Scheduler } from '@tidegate/schedules';
import { SessionStore } from '../auth/session.store.js';
import { TokenStore } from '../auth/token.store.js';
import { ApiModule } from '../http/api.module.js';
import { createHttpApp, listen } from '../http/http.app.js';
import { ServicesModule } from '../services.module.js';
import { processorsOf, WorkerModule } from '../worker/worker.module.js';
import { repeat } from './duty.loop.js';
import { openStorage } from './storage.js';
import { Teardown } from './teardown.js';

const TICK_MS = 500;

export interface Roles {
  /** The API, and the delivery of alerts. */
  api: boolean;
  worker: boolean;
  /** Schedules, deadlines, continuous pipelines, and watching files and tables. A server that lasts for one command has none. */
  schedules?: boolean;
  allowCommands?: boolean;
}

export interface ServerOptions extends Roles {
  settings: Settings;
  clock?: Clock;
  faultPoints?: FaultPoints;
  report?: ErrorReporter;
  onAlert?: (attempt: DeliveryAttempt) => void;
}

export interface Server {
  /** Undefined without the API. The token is this process's own, and ends with it. */
  api: { url: string; token: string } | undefined;
  /** A link to the console that signs in once, as an admin. It needs the API. */
  signInLink(path?: string): string;
  get<Service>(service: abstract new (...args: never[]) => Service): Service;
  /** Lets the attempts under way finish first, and then tries the alerts that are due. */
  close(): Promise<void>;
}

@Module({})
class RootModule {}

const reportToStderr: ErrorReporter = (doing, error) => {
  process.stderr.write(
    `${new Date().toISOString()} Error while ${doing}: ${(error instanceof Error && error.stack) || messageOf(error)}\n`,
  );
};

export async function startServer(options: ServerOptions): Promise<Server> {
  const { settings, clock = systemClock, faultPoints = () => undefined, report = reportToStderr } = options;
  const teardown = new Teardown(report);
  const every = (ticks: number, doing: string, duty: { pass(): Promise<void> }) =>
    teardown.add(repeat(doing, ticks * TICK_MS, () => duty.pass(), report));
  try {
    const storage = await openStorage(settings, clock, teardown, report);
    const root: DynamicModule = {
      module: RootModule,
      imports: [
        ServicesModule.over({ ...storage, settings, clock, faultPoints, report }),
        ...(options.api ? [ApiModule] : []),
        ...(options.worker ? [WorkerModule.with(options.allowCommands)] : []),
      ],
    };
    const http = options.api ? await createHttpApp(root) : undefined;
    const app = http ?? (await NestFactory.createApplicationContext(root, { logger: false, abortOnError: false }));
    teardown.add(() => app.close());
    await app.init();

    if (!settings.databaseUrl) await app.get(Reconciler).takeOver();
    const url = http && (await listen(http, settings));
    if (url !== undefined) {
      const courier = Object.assign(
        app.get(AlertCourier),
        { baseUrl: settings.publicUrl ?? url },
        options.onAlert && { onAttempt: options.onAlert },
      );
      teardown.add(() => courier.flush());
      every(1, 'delivering alerts', courier);
    }
    every(1, 'reconciling', app.get(Reconciler));
    every(10, 'writing Delta logs', { pass: () => storage.lake.publisher.publish() });
    if (options.worker) {
      const heartbeat = new WorkerHeartbeat(storage.database, {
        concurrency: settings.workerConcurrency,
        allows_commands: options.allowCommands ?? false,
      });
      await heartbeat.pass();
      teardown.add(() => heartbeat.leave());
      every(10, 'showing that the worker is alive', heartbeat);
    }
    for (const processor of options.worker ? processorsOf(options.allowCommands) : []) {
      teardown.add(app.get(processor).start(settings.workerConcurrency));
    }
    if (options.schedules) {
      every(1, 'scheduling', app.get(Scheduler));
      every(2, 'checking deadlines', app.get(DeadlineWatcher));
      every(1, 'watching for files', app.get(FileWatcher));
      every(1, 'driving continuous pipelines', app.get(ContinuousDriver));
      every(10, "checking tables' health", app.get(QualityMonitor));
    }
    return {
      api: url === undefined ? undefined : { url, token: app.get(TokenStore).processToken },
      signInLink: (path = '/') => `${url ?? ''}${path}#sign-in=${app.get(SessionStore).newCode()}`,
      get: (service) => app.get(service),
      close: () => teardown.run(),
    };
  } catch (error) {
    await teardown.run();
    throw error;
  }
}
