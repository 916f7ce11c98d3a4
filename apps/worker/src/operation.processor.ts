import { Processor } from '@nestjs/bullmq';
import { Inject } from '@nestjs/common';
import type { ErrorReporter, Settings } from '@tidegate/core';
import { OperationRunner } from '@tidegate/operations';
import { type OperationMessage, OPERATIONS_QUEUE } from '@tidegate/queue';
import { REPORTER, SETTINGS } from '@tidegate/runtime';
import type { Job } from 'bullmq';
import { ProcessorGroup } from './processor.group.js';
import { QueueProcessor } from './queue.processor.js';

/** Operations take none of the slots of attempts: a person is waiting, and must not wait behind a night's tasks. */
const OPERATIONS_AT_ONCE = 8;

/** Runs the operations, previews and diffs that control planes ask for. */
@Processor(OPERATIONS_QUEUE, { concurrency: OPERATIONS_AT_ONCE, autorun: false })
export class OperationProcessor extends QueueProcessor {
  constructor(
    private readonly runner: OperationRunner,
    @Inject(SETTINGS) private readonly settings: Settings,
    @Inject(REPORTER) protected readonly report: ErrorReporter,
    group: ProcessorGroup,
  ) {
    super(group);
  }

  async process({ data: { operationId } }: Job<OperationMessage>): Promise<void> {
    try {
      await this.runner.runDelivered(operationId);
    } catch (error) {
      this.report('running an operation', error, { operation_id: operationId });
    }
  }

  protected drain(): Promise<void> {
    return this.runner.stop(this.settings.stopSeconds * 1000);
  }
}
