import { BullModule, getQueueToken } from '@nestjs/bullmq';
import { type DynamicModule, Module, type Provider } from '@nestjs/common';
import { AlertCourier } from '@tidegate/alerts';
import type { Clock, ErrorReporter, Settings } from '@tidegate/core';
import { DefinitionStore } from '@tidegate/definitions';
import {
  BatchStager,
  type FaultPoints,
  FlowRunner,
  InputLoader,
  LakeQuery,
  SchemaProber,
  SourceLoader,
  TableExporter,
  UpdateRunner,
  VersionBuilder,
} from '@tidegate/pipelines';
import {
  EvidenceBuilder,
  FileRetractor,
  HealthReader,
  QualityMonitor,
  QuarantineCloser,
  QuarantineReader,
  RuleReader,
  RuleTrial,
  SystemReader,
  TableFinder,
  TableOperator,
} from '@tidegate/quality';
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
import { ContinuousDriver, DeadlineWatcher, FileWatcher, ScheduleControl, Scheduler } from '@tidegate/schedules';
import type { Queue } from 'bullmq';
import type { Storage } from './startup/storage.js';

export const SETTINGS = Symbol('settings');
export const CLOCK = Symbol('clock');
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
    const [health, rules] = [new HealthReader(database, definitions, clock), new RuleReader(database, definitions)];
    const monitor = new QualityMonitor(database, definitions, health, clock);
    const finder = new TableFinder(database, lake.tables, clock);
    const [sources, builder] = [new SourceLoader(roots, engine, settings), new VersionBuilder(database, lake, engine)];
    const operator = new TableOperator(database, definitions, finder, lake, report);
    const loader = new InputLoader(
      database,
      lake.tables,
      sources,
      engine,
      new SystemReader(database, definitions, rules, health),
    );
    const performers = {
      updates: new UpdateRunner(
        lake.tables,
        new FlowRunner(new BatchStager(database, lake, loader, builder, engine), lake, monitor, faultPoints, report),
        new TableExporter(database, lake.tables, sources, engine),
        faultPoints,
      ),
      queries: new LakeQuery(database, definitions, lake.tables, loader, engine),
      commands: new CommandRunner(database, settings, report),
    };
    const providers: Provider[] = [
      { provide: SETTINGS, useValue: settings },
      { provide: REPORTER, useValue: report },
      { provide: QUEUE_CONNECTION, useValue: queue },
      { provide: CLOCK, useValue: clock },
      ...[
        ...[database, definitions, lake.tables, performers.queries, health, rules, monitor, finder],
        new RunReader(database),
        new ScheduleControl(database, definitions, clock),
        new AlertCourier(database, definitions, settings.secrets, clock, report),
        new RuleTrial(database, definitions, lake.tables, finder, engine),
        new QuarantineReader(definitions, finder, engine),
        new QuarantineCloser(database, definitions, finder, lake, engine, builder, operator),
        new FileRetractor(database, definitions, lake.tables, roots, finder, builder, operator),
        new SchemaProber(sources, engine, { database, tables: lake.tables }),
        new EvidenceBuilder(database, lake.tables, finder, clock),
      ].map((instance) => ({ provide: instance.constructor, useValue: instance })),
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
      service(
        ContinuousDriver,
        [RunCoordinator],
        (runs) => new ContinuousDriver(database, definitions, runs, sources, clock, report),
      ),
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
