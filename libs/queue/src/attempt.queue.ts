import type { ErrorReporter } from '@tidegate/core';
import type { Queue } from 'bullmq';

export const ATTEMPT_QUEUE = 'attempts';
/** Only workers that may run commands take from this one. */
export const COMMAND_QUEUE = 'commands';

export interface Delivery {
  attemptId: string;
}

export interface Dispatch {
  id: string;
  /** The kind of its task. */
  kind: string;
  delayMs?: number;
}

/** Delivers attempt ids to workers: maybe twice, maybe not at all. The database decides whether an attempt runs. */
export class AttemptQueue {
  constructor(
    private readonly attempts: Queue<Delivery>,
    private readonly commands: Queue<Delivery>,
    private readonly report: ErrorReporter,
  ) {
    for (const queue of [attempts, commands]) queue.on('error', (error) => report('using the queue', error));
  }

  /** Doesn't wait, so a queue that is down holds up nobody. The reconciler sends again what was lost. */
  send(dispatches: readonly Dispatch[]): void {
    this.add(dispatches, false);
  }

  /** Adds nothing for an attempt whose last resend is still waiting, so a backlog doesn't multiply. */
  resend(dispatches: readonly Dispatch[]): void {
    this.add(dispatches, true);
  }

  private add(dispatches: readonly Dispatch[], isUnique: boolean): void {
    for (const queue of [this.attempts, this.commands]) {
      const jobs = dispatches
        .filter(({ kind }) => (kind === 'command') === (queue === this.commands))
        .map(({ id, delayMs }) => ({
          name: 'attempt',
          data: { attemptId: id },
          opts: { jobId: isUnique ? id : undefined, delay: delayMs, removeOnComplete: true, removeOnFail: true },
        }));
      if (jobs.length > 0) queue.addBulk(jobs).catch((error: unknown) => this.report('enqueuing attempts', error));
    }
  }
}
