import { statfs } from 'node:fs/promises';
import { Inject, Injectable } from '@nestjs/common';
import { DataRoots } from '@tidegate/connectors';
import { type Clock, counted, listed, messageOf, type Settings } from '@tidegate/core';
import { clockAheadMs, Database, exposedTables, secondsSinceDuty } from '@tidegate/database';
import { describeBroken, type Task } from '@tidegate/definitions';
import { coveredTables, lastAgreedVersions } from '@tidegate/gates';
import { Lake } from '@tidegate/lake';
import { QUEUE_CONNECTION, type QueueConnection } from '@tidegate/queue';
import { DefinitionStore } from '@tidegate/revisions';
import { liveWorkers, type WorkerView } from '@tidegate/runs';
import { CLOCK, SETTINGS } from '@tidegate/runtime';
import { examineSchedules } from '@tidegate/schedules';
import { isS3, locate } from '@tidegate/storage';
import { describeDamage, findDamage } from '@tidegate/upkeep';
import { ReadinessChecker } from './readiness.checker.js';
import { within } from './time.limit.js';

export const FINDING_STATES = ['ok', 'warning', 'failed'] as const;

export interface DoctorFinding {
  check: string;
  state: (typeof FINDING_STATES)[number];
  message: string;
}

/** What one check found. */
type Verdict = Omit<DoctorFinding, 'check'>;

const ok = (message: string): Verdict => ({ state: 'ok', message });
const warning = (message: string): Verdict => ({ state: 'warning', message });
const failed = (message: string): Verdict => ({ state: 'failed', message });

/** The time limit of each check. */
const CHECK_MS = 10_000;
/**
 * The most bytes of the lake to read back, so as to stay within the time of one check. `tidegate verify` reads it all.
 */
const MAX_READ_BYTES = 256 * 2 ** 20;
const MAX_SKEW_MS = 2000;
const LOW_DISK_GB = 1;
const SCHEDULER_SILENT_SECONDS = 60;

/** What PostgreSQL says about itself. */
interface DatabaseFacts {
  version: string;
  fsync: string;
  /** The connections in use. */
  used: number;
  /** The value of `max_connections`. */
  most: number;
}

/** Answers `tidegate doctor`: it examines each thing that an installation depends on. */
@Injectable()
export class Doctor {
  constructor(
    private readonly database: Database,
    private readonly definitions: DefinitionStore,
    private readonly lake: Lake,
    private readonly roots: DataRoots,
    private readonly readiness: ReadinessChecker,
    @Inject(QUEUE_CONNECTION) private readonly queueConnection: QueueConnection,
    @Inject(SETTINGS) private readonly settings: Settings,
    @Inject(CLOCK) private readonly clock: Clock,
  ) {}

  /** Runs all checks at once. A check that throws or runs out of time gives a failed finding. */
  examine(): Promise<DoctorFinding[]> {
    const checks = {
      database: this.databaseServer(),
      queue: this.queue(),
      lake: this.lakeFolder(),
      sources: this.sources(),
      definitions: this.storedDefinitions(),
      clock: this.clocks(),
      workers: this.workers(),
      scheduler: this.scheduler(),
      schedules: this.schedules(),
      files: this.files(),
      passes: this.passes(),
    };
    return Promise.all(
      Object.entries(checks).map(async ([check, verdict]) => {
        const { state, message } = await within(CHECK_MS, verdict).catch((error: unknown) => failed(messageOf(error)));
        return { check, state, message: this.settings.secrets.mask(message) };
      }),
    );
  }

  private async storedDefinitions(): Promise<Verdict> {
    const { broken, stored } = await this.definitions.current();
    return broken.size > 0 ? failed(describeBroken(broken)) : ok(`All ${stored.length} can be used.`);
  }

  private async databaseServer(): Promise<Verdict> {
    const { version, fsync, used, most } = await this.database.one<DatabaseFacts>(
      `SELECT split_part(current_setting('server_version'), ' ', 1) AS version, current_setting('fsync') AS fsync,
         (SELECT sum(numbackends)::integer FROM pg_stat_database) AS used, current_setting('max_connections')::integer AS most`,
    );
    if (!this.settings.databaseUrl)
      return ok('Embedded. It survives a killed process, and may not survive a power cut.');
    if (parseInt(version, 10) < 15) return failed(`PostgreSQL ${version} is too old. Upgrade it to 15 or later.`);
    const exposed = await exposedTables(this.database);
    if (exposed[0]) {
      const tables = `${counted(exposed.length, 'table')}, such as ${exposed[0]}`;
      const fix = `REVOKE ALL ON ${exposed[0]} FROM anon, authenticated, PUBLIC`;
      return warning(`The roles of Supabase's Data API can read or change ${tables}. For each, run: ${fix}`);
    }
    if (fsync !== 'on')
      return warning(`PostgreSQL ${version} has fsync off, so a power cut can damage it. Turn that on.`);
    const connections = `PostgreSQL ${version}, with ${used} of ${most} connections in use.`;
    return used > 0.8 * most ? warning(`${connections} Raise max_connections.`) : ok(connections);
  }

  private async queue(): Promise<Verdict> {
    await this.queueConnection.probe();
    const policy = await this.queueConnection.evictionPolicy();
    if (policy === undefined) return ok('In the database.');
    if (policy === 'noeviction') return ok('Redis, which evicts no keys.');
    return failed(`The maxmemory-policy of Redis is ${policy}, so it can drop the queue's keys. Set it to noeviction.`);
  }

  private async files(): Promise<Verdict> {
    const { damaged } = await findDamage(this.database, this.lake, { depth: 'size', maxBytes: MAX_READ_BYTES });
    if (damaged.length === 0)
      return ok("The lake has every file that the tables' versions name, and none is known to be damaged.");
    const message = describeDamage(damaged, this.lake.folder);
    return damaged.some(({ isCurrent }) => isCurrent) ? failed(message) : warning(message);
  }

  /** Runs stay green while a table is held back, and whoever reads its Delta log is told nothing. */
  private async passes(): Promise<Verdict> {
    const covered = coveredTables(await this.definitions.current());
    const agreed = await lastAgreedVersions(this.database, [...covered]);
    const reasons = [...agreed.values()].flatMap(({ unfit }) => unfit ?? []);
    if (reasons.length === 0) return ok('Passed reads get each version that its gates have passed.');
    return warning(`Passed reads and Delta logs stay at earlier versions. ${reasons.join(' ')}`);
  }

  private async lakeFolder(): Promise<Verdict> {
    const { root, store } = this.lake.folder;
    await this.lake.requireMounted();
    const probe = locate(root, `_probe-${crypto.randomUUID()}`);
    await store.write(probe, 'A test of whether the lake takes writes.\n');
    await store.remove(probe);
    if (isS3(root)) return ok(`${root} takes writes.`);
    const { bavail, bsize } = await statfs(root);
    const freeGb = (bavail * bsize) / 2 ** 30;
    const message = `${root} takes writes, and has ${freeGb.toFixed(1)} GB free.`;
    return freeGb < LOW_DISK_GB ? warning(message) : ok(message);
  }

  private async sources(): Promise<Verdict> {
    const { all, stores } = this.roots;
    for (const root of all) {
      const store = stores.of(root);
      if (isS3(root)) {
        // S3 has no folders to look for. Asking for the first entry throws if the listing is refused.
        await store.list(root)[Symbol.asyncIterator]().next();
      } else if (!(await store.stat(root))) {
        return warning(`There is no folder ${root} here. Check TIDEGATE_DATA_ROOTS.`);
      }
    }
    return ok(`${listed(all)} can be read.`);
  }

  private async clocks(): Promise<Verdict> {
    const { database } = this;
    const processes = [
      { name: 'this control plane', clock_ahead_ms: await clockAheadMs(database, this.clock) },
      ...(await liveWorkers(database)),
    ];
    const skewed = processes.filter(({ clock_ahead_ms }) => Math.abs(clock_ahead_ms) > MAX_SKEW_MS);
    if (skewed.length === 0) return ok(`Each is within ${MAX_SKEW_MS / 1000} s of the database's.`);
    const phrases = skewed.map(({ name, clock_ahead_ms }) => {
      const seconds = Math.round(Math.abs(clock_ahead_ms) / 1000);
      return `${name} is ${seconds} s ${clock_ahead_ms > 0 ? 'ahead of' : 'behind'} it`;
    });
    return failed(
      `By the database's clock, ${listed(phrases)}. Schedules and versions go by those. Set them with NTP.`,
    );
  }

  private async workers(): Promise<Verdict> {
    const workers = await liveWorkers(this.database);
    if (!this.settings.databaseUrl && workers.length === 0)
      return ok('With embedded state, `run` and `serve` bring their own.');
    if (workers.length === 0) return failed('None is alive, so runs wait. Start one with: tidegate worker');
    const onOtherQueue = workers.find(({ queue }) => (queue === 'redis') !== Boolean(this.settings.redisUrl));
    if (onOtherQueue) {
      return failed(
        `${onOtherQueue.name} has its queue in ${onOtherQueue.queue}, and this control plane does not. Give all the same TIDEGATE_REDIS_URL.`,
      );
    }
    const { jobs } = await this.definitions.current();
    for (const job of jobs.values()) {
      const task = job.tasks.find((each) => !workers.some((worker) => this.canRun(worker, each)));
      if (!task) continue;
      const flags = `--pool ${task.pool}${task.runsCommands ? ' --allow-commands' : ''}`;
      return failed(
        `No live worker can run the task ${task.key} of ${job.name}. Start one with: tidegate worker ${flags}`,
      );
    }
    const capacity = workers.reduce((sum, { concurrency }) => sum + concurrency, 0);
    return ok(`${counted(workers.length, 'worker')}, for ${counted(capacity, 'task')} at a time.`);
  }

  private canRun(worker: WorkerView, { pool, runsCommands }: Task): boolean {
    // With embedded state, the one worker takes the tasks of every pool.
    const takesPool = worker.pools.includes(pool) || !this.settings.databaseUrl;
    return takesPool && (worker.allows_commands || !runsCommands);
  }

  private async schedules(): Promise<Verdict> {
    const [state, message] = await examineSchedules(this.database, this.clock.now());
    return { state, message };
  }

  private async scheduler(): Promise<Verdict> {
    this.readiness.requireAlive();
    const seconds = await secondsSinceDuty(this.database, 'scheduling');
    if (seconds !== undefined && seconds < SCHEDULER_SILENT_SECONDS)
      return ok(`It last looked ${Math.round(seconds)} s ago.`);
    const { jobs } = await this.definitions.current();
    const waiting = [...jobs.values()].filter((job) => job.schedule ?? job.onNewFiles ?? job.onTableUpdate);
    if (waiting.length === 0) return ok('None is running, and no job needs one.');
    const examples = waiting.slice(0, 3).map(({ name }) => name);
    const message = `None is running, so nothing starts ${listed(examples)}. Start one with: tidegate serve`;
    return this.settings.databaseUrl ? failed(message) : warning(message);
  }
}
