import { BullModule, getQueueToken } from '@nestjs/bullmq';
import { type DynamicModule, Module, type Provider } from '@nestjs/common';
import { AlertCourier } from '@tidegate/alerts';
import type { Clock, ErrorReporter, Settings } from '@tidegate/core';
import { Database } from '@tidegate/database';
import { DefinitionStore } from '@tidegate/definitions';
import { TableStore } from '@tidegate/lake';
import { type FaultPoints, FlowRunner, InputLoader, LakeQuery, UpdateRunner } from '@tidegate/pipelines';
import { ATTEMPT_QUEUE, AttemptQueue, COMMAND_QUEUE, type Delivery } from '@tidegate/queue';
import {
  AttemptLifecycle,
  AttemptRunner,
  CommandRunner,
  Reconciler,
  RunCoordinator,
  RunLauncher,
  RunReader,
} from '@tidegate/runs';
import { DeadlineWatcher, FileWatcher, ScheduleControl, Scheduler } from '@tidegate/schedules';
import type { Queue } from 'bullmq';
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
    const definitions = new DefinitionStore(database, clock);
    const loader = new InputLoader(database, lake.tables, roots, engine);
    const performers = {
      updates: new UpdateRunner(
        lake.tables,
        new FlowRunner(database, lake, loader, engine, faultPoints, report),
        faultPoints,
      ),
      queries: new LakeQuery(database, definitions, lake.tables, loader, engine),
      commands: new CommandRunner(database, settings, report),
    };
    const providers: Provider[] = [
      { provide: SETTINGS, useValue: settings },
      { provide: REPORTER, useValue: report },
      { provide: QUEUE_CONNECTION, useValue: queue },
      { provide: Database, useValue: database },
      { provide: DefinitionStore, useValue: definitions },
      { provide: TableStore, useValue: lake.tables },
      { provide: LakeQuery, useValue: performers.queries },
      { provide: RunReader, useValue: new RunReader(database) },
      { provide: ScheduleControl, useValue: new ScheduleControl(database, definitions, clock) },
      { provide: AlertCourier, useValue: new AlertCourier(database, definitions, settings.secrets, clock, report) },
      {
        provide: AttemptQueue,
        inject: [getQueueToken(ATTEMPT_QUEUE), getQueueToken(COMMAND_QUEUE)],
        useFactory: (attempts: Queue<Delivery>, commands: Queue<Delivery>) =>
          new AttemptQueue(attempts, commands, report),
      },
      service(
        RunCoordinator,
        [AttemptQueue],
        (attempts) => new RunCoordinator(database, definitions, attempts, clock, report),
      ),
      service(RunLauncher, [RunCoordinator], (runs) => new RunLauncher(runs)),
      service(
        AttemptLifecycle,
        [RunCoordinator],
        (runs) => new AttemptLifecycle(database, runs, settings.leaseSeconds),
      ),
      service(
        AttemptRunner,
        [AttemptLifecycle],
        (lifecycle) => new AttemptRunner(database, definitions, lifecycle, performers, report),
      ),
      service(
        Reconciler,
        [RunCoordinator, AttemptLifecycle, AttemptQueue],
        (runs, lifecycle, attempts) => new Reconciler(database, runs, lifecycle, attempts, clock),
      ),
      service(Scheduler, [RunCoordinator], (runs) => new Scheduler(database, definitions, runs, clock, report)),
      service(DeadlineWatcher, [RunCoordinator], (runs) => new DeadlineWatcher(database, runs, clock)),
      service(
        FileWatcher,
        [RunCoordinator],
        (runs) => new FileWatcher(database, definitions, runs, roots, clock, report),
      ),
    ];
    return {
      module: ServicesModule,
      global: true,
      imports: [
        BullModule.forRoot(queue.options),
        BullModule.registerQueue({ name: ATTEMPT_QUEUE }, { name: COMMAND_QUEUE }),
      ],
      providers,
      exports: providers,
    };
  }
}
