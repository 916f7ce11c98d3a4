import { OnWorkerEvent, Processor, WorkerHost } from '@nestjs/bullmq';
import { Inject } from '@nestjs/common';
import type { ErrorReporter } from '@tidegate/core';
import { ATTEMPT_QUEUE, COMMAND_QUEUE, type Delivery } from '@tidegate/queue';
import { AttemptRunner } from '@tidegate/runs';
import type { Job } from 'bullmq';
import { REPORTER } from '../services.module.js';

@Processor(ATTEMPT_QUEUE, { autorun: false })
export class AttemptProcessor extends WorkerHost {
  constructor(
    @Inject(AttemptRunner) private readonly attempts: AttemptRunner,
    @Inject(REPORTER) private readonly report: ErrorReporter,
  ) {
    super();
  }

  /** Returns the function that stops taking attempts, and waits for those under way. */
  start(concurrency: number): () => Promise<void> {
    this.worker.concurrency = concurrency;
    this.worker.run().catch((error: unknown) => {
      this.onError(error);
    });
    return () => this.worker.close();
  }

  /** BullMQ never retries. Whatever goes wrong here, the attempt's lease or the reconciler sees to it. */
  async process({ data }: Job<Delivery>): Promise<void> {
    await this.attempts.run(data.attemptId).catch((error: unknown) => {
      this.report(`running the attempt ${data.attemptId}`, error);
    });
  }

  @OnWorkerEvent('error')
  onError(error: unknown): void {
    this.report('taking attempts from the queue', error);
  }
}

@Processor(COMMAND_QUEUE, { autorun: false })
export class CommandProcessor extends AttemptProcessor {}
