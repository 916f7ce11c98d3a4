import 'reflect-metadata';
import { type DynamicModule, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { type Clock, type ErrorReporter, messageOf, type Settings, systemClock } from '@tidegate/core';
import type { FaultPoints } from '@tidegate/pipelines';
import { Reconciler } from '@tidegate/runs';
import { ApiModule } from '../http/api.module.js';
import { createHttpApp, listen } from '../http/http.app.js';
import { TokenChecker } from '../http/token.checker.js';
import { ServicesModule } from '../services.module.js';
import { AttemptProcessor } from '../worker/attempt.processor.js';
import { WorkerModule } from '../worker/worker.module.js';
import { repeat } from './duty.loop.js';
import { openStorage } from './storage.js';
import { Teardown } from './teardown.js';

const RECONCILE_EVERY_MS = 1000;

export interface Roles {
  api: boolean;
  worker: boolean;
}

export interface ServerOptions extends Roles {
  settings: Settings;
  clock?: Clock;
  faultPoints?: FaultPoints;
  report?: ErrorReporter;
}

export interface Server {
  /** Undefined without the API. The token is this process's own, and ends with it. */
  api: { url: string; token: string } | undefined;
  get<Service>(service: abstract new (...args: never[]) => Service): Service;
  /** Lets the attempts under way finish first. */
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
  try {
    const storage = await openStorage(settings, teardown, report);
    const root: DynamicModule = {
      module: RootModule,
      imports: [
        ServicesModule.over({ ...storage, settings, clock, faultPoints, report }),
        ...(options.api ? [ApiModule] : []),
        ...(options.worker ? [WorkerModule] : []),
      ],
    };
    const http = options.api ? await createHttpApp(root) : undefined;
    const app = http ?? (await NestFactory.createApplicationContext(root, { logger: false, abortOnError: false }));
    teardown.add(() => app.close());
    await app.init();

    const reconciler = app.get(Reconciler);
    if (!settings.databaseUrl) await reconciler.takeOver();
    const url = http && (await listen(http, settings));
    teardown.add(repeat('reconciling', RECONCILE_EVERY_MS, () => reconciler.pass(), report));
    teardown.add(repeat('writing Delta logs', RECONCILE_EVERY_MS * 5, () => storage.lake.publisher.publish(), report));
    if (options.worker) teardown.add(app.get(AttemptProcessor).start(settings.workerConcurrency));
    return {
      api: url === undefined ? undefined : { url, token: app.get(TokenChecker).processToken },
      get: (service) => app.get(service),
      close: () => teardown.run(),
    };
  } catch (error) {
    await teardown.run();
    throw error;
  }
}
