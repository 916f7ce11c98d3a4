import { BullModule, getQueueToken } from '@nestjs/bullmq';
import { type DynamicModule, Module, type Provider } from '@nestjs/common';
import type { Clock, ErrorReporter, Settings } from '@tidegate/core';
import { Database } from '@tidegate/database';
import { DefinitionStore } from '@tidegate/definitions';
import { TableStore } from '@tidegate/lake';
import { type FaultPoints, FlowRunner, InputLoader, LakeQuery, UpdateRunner } from '@tidegate/pipelines';
import { ATTEMPT_QUEUE, AttemptQueue } from '@tidegate/queue';
import { AttemptLifecycle, AttemptRunner, Reconciler, RunLauncher, RunReader } from '@tidegate/runs';
import type { Storage } from './startup/storage.js';

export const SETTINGS = Symbol('settings');
export const REPORTER = Symbol('reporter');
export const QUEUE_CONNECTION = Symbol('queue connection');

export interface Foundation extends Storage {
  settings: Settings;
  clock: Clock;
  faultPoints: FaultPoints;
  report: ErrorReporter;
}

type Class<Instance> = abstract new (...args: never[]) => Instance;

/** A provider whose factory's arguments are checked against the classes that it asks for. */
function service<Instance, Needs extends unknown[]>(
  provide: Class<Instance>,
  inject: { [Index in keyof Needs]: Class<Needs[Index]> },
  useFactory: (...needs: Needs) => Instance,
): Provider {
  return { provide, inject, useFactory };
}

/** Wires the libraries' plain classes, which know nothing of Nest. */
@Module({})
export class ServicesModule {
  static over({
    database,
    queue,
    lake,
    roots,
    engine,
    settings,
    clock,
    faultPoints,
    report,
  }: Foundation): DynamicModule {
    const definitions = new DefinitionStore(database);
    const loader = new InputLoader(database, lake.tables, roots, engine);
    const updates = new UpdateRunner(
      lake.tables,
      new FlowRunner(database, lake, loader, engine, faultPoints, report),
      faultPoints,
    );
    const providers: Provider[] = [
      { provide: SETTINGS, useValue: settings },
      { provide: REPORTER, useValue: report },
      { provide: QUEUE_CONNECTION, useValue: queue },
      { provide: Database, useValue: database },
      { provide: DefinitionStore, useValue: definitions },
      { provide: TableStore, useValue: lake.tables },
      { provide: LakeQuery, useValue: new LakeQuery(database, definitions, lake.tables, loader, engine) },
      { provide: RunReader, useValue: new RunReader(database) },
      {
        provide: AttemptQueue,
        inject: [getQueueToken(ATTEMPT_QUEUE)],
        useFactory: (bull: ConstructorParameters<typeof AttemptQueue>[0]) => new AttemptQueue(bull, report),
      },
      service(RunLauncher, [AttemptQueue], (attempts) => new RunLauncher(database, definitions, attempts, clock)),
      service(
        AttemptLifecycle,
        [AttemptQueue],
        (attempts) => new AttemptLifecycle(database, attempts, settings.leaseSeconds),
      ),
      service(
        AttemptRunner,
        [AttemptLifecycle],
        (lifecycle) => new AttemptRunner(database, definitions, lifecycle, updates, report),
      ),
      service(
        Reconciler,
        [AttemptLifecycle, AttemptQueue],
        (lifecycle, attempts) => new Reconciler(database, lifecycle, attempts),
      ),
    ];
    return {
      module: ServicesModule,
      global: true,
      imports: [BullModule.forRoot(queue.options), BullModule.registerQueue({ name: ATTEMPT_QUEUE })],
      providers,
      exports: providers,
    };
  }
}
