import type { ErrorReporter } from '@tidegate/core';
import type { Queue } from 'bullmq';

export const ATTEMPT_QUEUE = 'attempts';

export interface Delivery {
  attemptId: string;
}

/** Delivers attempt ids to workers: maybe twice, maybe not at all. The database decides whether an attempt runs. */
export class AttemptQueue {
  constructor(
    private readonly queue: Queue<Delivery>,
    private readonly report: ErrorReporter,
  ) {
    queue.on('error', (error) => {
      report('using the queue', error);
    });
  }

  /** Doesn't wait, so a queue that is down holds up nobody. The reconciler sends again what was lost. */
  send(attemptIds: readonly string[]): void {
    this.add(attemptIds, () => undefined);
  }

  /** Adds nothing for an attempt whose last resend is still waiting, so a backlog doesn't multiply. */
  resend(attemptIds: readonly string[]): void {
    this.add(attemptIds, (attemptId) => attemptId);
  }

  private add(attemptIds: readonly string[], jobIdOf: (attemptId: string) => string | undefined): void {
    if (attemptIds.length === 0) return;
    const jobs = attemptIds.map((attemptId) => ({
      name: 'attempt',
      data: { attemptId },
      opts: { jobId: jobIdOf(attemptId), removeOnComplete: true, removeOnFail: true },
    }));
    this.queue.addBulk(jobs).catch((error: unknown) => {
      this.report('enqueuing attempts', error);
    });
  }
}
