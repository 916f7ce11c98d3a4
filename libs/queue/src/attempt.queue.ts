import { Inject, Injectable } from '@nestjs/common';
import { DEFAULT_POOL, type ErrorReporter, type Settings } from '@tidegate/core';
import { REPORTER, SETTINGS } from '@tidegate/runtime';
import { OpenQueues } from './open.queues.js';
import { attemptQueueName } from './queue.names.js';

/** In PostgreSQL each `addBulk` makes and drops temporary tables, which leaves 30 KB of dead rows in its catalog. */
const BULK_SIZE = 20;

/** All that a job in a queue of attempts carries. */
export interface AttemptMessage {
  attemptId: string;
}

/** An attempt that is to be sent to a worker. */
export interface Dispatch {
  id: string;
  /** The kind of the attempt's task. */
  kind: string;
  /** The pool of the attempt's task. */
  pool: string;
  /** Whether the attempt's task starts a command or a program. */
  runs_commands: boolean;
  delayMs?: number;
}

/** Delivers attempt ids to workers: maybe twice, maybe not at all. The database decides whether an attempt runs. */
@Injectable()
export class AttemptQueue {
  constructor(
    private readonly queues: OpenQueues,
    @Inject(SETTINGS) private readonly settings: Settings,
    @Inject(REPORTER) private readonly report: ErrorReporter,
  ) {}

  /** Doesn't wait, so a queue that is down holds up nobody. The reconciler sends again what was lost. */
  send(dispatches: readonly Dispatch[]): void {
    this.add(dispatches, false);
  }

  /** Adds nothing for an attempt whose last resend is still waiting, so a backlog doesn't multiply. */
  resend(dispatches: readonly Dispatch[]): void {
    this.add(dispatches, true);
  }

  /** Returns an attempt to the queue that a worker took it from, so that a less busy worker can have it. */
  giveBack(queueName: string, attemptId: string): void {
    this.addTo(queueName, [{ id: attemptId }], false);
  }

  /** The name of the queue that an attempt goes to. An embedded project has one process, and so no pools. */
  queueNameOf({ pool, runs_commands }: Dispatch): string {
    return attemptQueueName(this.settings.databaseUrl ? pool : DEFAULT_POOL, runs_commands);
  }

  private add(dispatches: readonly Dispatch[], isUnique: boolean): void {
    const names = new Set(dispatches.map((dispatch) => this.queueNameOf(dispatch)));
    for (const name of names) {
      const ofQueue = dispatches.filter((dispatch) => this.queueNameOf(dispatch) === name);
      this.addTo(name, ofQueue, isUnique);
    }
  }

  /** BullMQ is never asked to retry a job: the lease or the reconciler sees to that. */
  private addTo(name: string, dispatches: readonly Pick<Dispatch, 'id' | 'delayMs'>[], isUnique: boolean): void {
    const jobs = dispatches.map(({ id, delayMs }) => ({
      name: 'attempt',
      data: { attemptId: id } satisfies AttemptMessage,
      opts: { jobId: isUnique ? id : undefined, delay: delayMs, removeOnComplete: true, removeOnFail: true },
    }));
    const queue = this.queues.get(name);
    const added =
      jobs.length >= BULK_SIZE
        ? queue.addBulk(jobs)
        : Promise.all(jobs.map((job) => queue.add(job.name, job.data, job.opts)));
    added.catch((error: unknown) => this.report('enqueuing attempts', error));
  }
}
