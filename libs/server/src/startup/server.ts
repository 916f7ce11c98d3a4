import 'reflect-metadata';
import { type DynamicModule, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { AlertCourier, type DeliveryAttempt } from '@tidegate/alerts';
import {
  type Clock,
  createLog,
  type ErrorReporter,
  type Log,
  reportTo,
  type Settings,
  systemClock,
} from '@tidegate/core';
import type { FaultPoints } from '@tidegate/pipelines';
import { QualityMonitor } from '@tidegate/quality';
import { AttemptQueue } from '@tidegate/queue';
import { Reconciler } from '@tidegate/runs';
import { ContinuousDriver, DeadlineWatcher, FileWatcher, Scheduler } from '@tidegate/schedules';
import { Upkeep } from '@tidegate/upkeep';
import { SessionStore } from '../auth/session.store.js';
import { TokenStore } from '../auth/token.store.js';
import { BrokenDefinitionWatcher } from '../health/broken-definition.watcher.js';
import { HealthChecker } from '../health/health.checker.js';
import { serveProbes } from '../health/probe.server.js';
import { ApiModule } from '../http/api.module.js';
import { createHttpApp, listen } from '../http/http.app.js';
import { ServicesModule } from '../services.module.js';
import { repeat } from './duty.loop.js';
import { openStorage } from './storage.js';
import { Teardown } from './teardown.js';
import { startWorker } from './worker.js';

const TICK_MS = 500;

/** How long a pass may last before `/healthz` fails: of a duty that asks only the database, and of one that asks others too. */
const STUCK_AFTER_MS = { database: 5 * 60_000, others: 60 * 60_000 };

interface Duty {
  pass(stopped: AbortSignal): Promise<void>;
}

export interface Roles {
  /** The API, and the delivery of alerts. */
  api: boolean;
  worker: boolean;
  /** Schedules, deadlines, continuous pipelines, upkeep, and watching files and tables. A server that lasts for one command has none. */
  schedules?: boolean;
  allowCommands?: boolean;
  /** For a worker with no API: whether it answers `/healthz` and `/readyz`. */
  probes?: boolean;
}

export interface ServerOptions extends Roles {
  settings: Settings;
  clock?: Clock;
  faultPoints?: FaultPoints;
  report?: ErrorReporter;
  /** Hears of each attempt's start and end. */
  log?: Log;
  onAlert?: (attempt: DeliveryAttempt) => void;
}

export interface Server {
  /** Undefined without the API. The token is this process's own, and ends with it. */
  api: { url: string; token: string } | undefined;
  /** A link to the console that signs in once, as an admin. It needs the API. */
  signInLink(path?: string): string;
  get<Service>(service: abstract new (...args: never[]) => Service): Service;
  /** Finishes or hands back the attempts under way, and then tries the alerts that are due. */
  close(): Promise<void>;
}

@Module({})
class RootModule {}

export async function startServer(options: ServerOptions): Promise<Server> {
  const { settings, clock = systemClock, faultPoints = () => undefined, log = () => undefined } = options;
  const report = options.report ?? reportTo(createLog('text', settings.secrets));
  const teardown = new Teardown(report);
  try {
    const storage = await openStorage(settings, clock, teardown, report);
    const root: DynamicModule = {
      module: RootModule,
      imports: [
        ServicesModule.over({ ...storage, settings, clock, faultPoints, report, log }),
        ...(options.api ? [ApiModule] : []),
      ],
    };
    const http = options.api ? await createHttpApp(root, settings) : undefined;
    const app = http ?? (await NestFactory.createApplicationContext(root, { logger: false, abortOnError: false }));
    teardown.add(() => app.close());
    await app.init();
    const get: Server['get'] = (service) => app.get(service);
    teardown.add(() => get(AttemptQueue).close());
    const health = get(HealthChecker);
    health.needsQueue = options.worker;
    if (options.probes) teardown.add(await serveProbes(health, settings));
    const every = (ticks: number, doing: string, duty: Duty, stuckAfterMs = STUCK_AFTER_MS.others) => {
      const pass = (stopped: AbortSignal) => health.duties.during(doing, stuckAfterMs, () => duty.pass(stopped));
      teardown.add(repeat(doing, ticks * TICK_MS, pass, report));
    };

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
    await get(BrokenDefinitionWatcher).pass();
    every(120, 'checking the definitions', get(BrokenDefinitionWatcher), STUCK_AFTER_MS.database);
    every(1, 'reconciling', app.get(Reconciler), STUCK_AFTER_MS.database);
    every(10, 'writing Delta logs', { pass: () => storage.lake.publisher.publish() });
    every(20, 'maintaining the database', { pass: () => storage.database.maintainIfDue() });

    if (options.schedules) {
      // Compacting a large lake takes what time it needs.
      every(120, 'keeping up the lake', get(Upkeep), Infinity);
      every(1, 'scheduling', app.get(Scheduler), STUCK_AFTER_MS.database);
      every(2, 'checking deadlines', app.get(DeadlineWatcher), STUCK_AFTER_MS.database);
      every(1, 'watching for files', app.get(FileWatcher));
      every(1, 'driving continuous pipelines', app.get(ContinuousDriver));
      every(10, "checking tables' health", app.get(QualityMonitor));
    }
    // It is the first to stop, and the duties go on meanwhile.
    if (options.worker) teardown.add(await startWorker(get, settings, options.allowCommands ?? false, report));
    return {
      api: url === undefined ? undefined : { url, token: app.get(TokenStore).processToken },
      signInLink: (path = '/') => `${url ?? ''}${path}#sign-in=${app.get(SessionStore).newCode()}`,
      get,
      close: () => {
        health.isStopping = true;
        return teardown.run();
      },
    };
  } catch (error) {
    await teardown.run();
    throw error;
  }
}
