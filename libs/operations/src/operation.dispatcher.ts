import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { Inject, Injectable } from '@nestjs/common';
import { DEFAULT_POOL, type ErrorReporter, type Settings, TidegateError } from '@tidegate/core';
import { Database } from '@tidegate/database';
import { Lake } from '@tidegate/lake';
import { OperationQueue, poolsOfWorker } from '@tidegate/queue';
import { liveWorkers, MAX_LOST_WORKERS, WORKER_LOST } from '@tidegate/runs';
import { REPORTER, SETTINGS } from '@tidegate/runtime';
import type { Diff, InputRows, Preview } from '@tidegate/sandbox';
import type { CompactResult } from './compactor.js';
import type { CorrectResult } from './corrections/row.corrector.js';
import type { EraseResult } from './erasures/row.eraser.js';
import type { RetractResult } from './file.retractor.js';
import { deleteRequest, insertRequest, keepWanting, offerAgain, statusOfRequest } from './operation-request.store.js';
import type { OperationAnswer, OperationRequest } from './operation.request.js';
import { OperationRunner } from './operation.runner.js';
import type { CloseResult } from './quarantine.closer.js';
import type { RewindResult } from './rewinds/table.rewinder.js';

/** How long the workers have to claim an operation. */
const OFFER_SECONDS = 5;
const KEEP_WANTING_EVERY_MS = 1000;
const FIRST_PAUSE_MS = 5;
const LONGEST_PAUSE_MS = 200;

interface Results {
  replay: CloseResult;
  discard: CloseResult;
  retract: RetractResult;
  correct: CorrectResult;
  rewind: RewindResult;
  erase: EraseResult;
  compact: CompactResult;
  preview: Preview;
  diff: Diff;
  inputs: InputRows;
}

/**
 * Has a worker run an operation, and waits for its answer. Where no worker is alive, or none claims it in time, this
 * process runs it, so that a quarantine can be worked on while the workers or the queue are down.
 */
@Injectable()
export class OperationDispatcher {
  constructor(
    private readonly database: Database,
    private readonly lake: Lake,
    private readonly queue: OperationQueue,
    private readonly runner: OperationRunner,
    @Inject(SETTINGS) private readonly settings: Settings,
    @Inject(REPORTER) private readonly report: ErrorReporter,
  ) {}

  /**
   * Once this has ended, however it ends, the operation commits nothing more. Where this process dies or loses the
   * database, that holds from ten seconds later.
   */
  async perform<Request extends OperationRequest>(
    request: Request,
    signal: AbortSignal,
  ): Promise<Results[Request['kind']]> {
    const id = randomUUID();
    const hasWorker = await this.hasWorker();
    await insertRequest(this.database, id, request, hasWorker ? OFFER_SECONDS : 0);
    const showWaiting = () =>
      keepWanting(this.database, id).catch((error: unknown) => this.report('waiting for an operation', error));
    const timer = setInterval(() => void showWaiting(), KEEP_WANTING_EVERY_MS);
    try {
      if (hasWorker) this.queue.send(id);
      const result = resultOf(await this.waitForAnswer(id, signal));
      // The answer is stored with the commit, before the worker has written the Delta log. Callers expect that to be there.
      await this.lake.publisher.publish().catch((error: unknown) => this.report('writing Delta logs', error));
      return result as Results[Request['kind']];
    } finally {
      clearInterval(timer);
      await deleteRequest(this.database, id).catch((error: unknown) => this.report('ending an operation', error));
    }
  }

  private async waitForAnswer(id: string, signal: AbortSignal): Promise<OperationAnswer> {
    let lostWorkers = 0;
    for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(1.2 * pauseMs, LONGEST_PAUSE_MS)) {
      const { answer, claim, is_lease_over } = await statusOfRequest(this.database, id);
      if (answer) return answer;
      signal.throwIfAborted();

      if (!is_lease_over) {
        await setTimeout(pauseMs, undefined, { signal });
      } else if (claim === null) {
        await keepWanting(this.database, id);
        await this.runner.runHere(id, signal);
      } else if (await offerAgain(this.database, id, OFFER_SECONDS)) {
        lostWorkers++;
        if (lostWorkers === MAX_LOST_WORKERS) throw tooManyLostWorkers();
        this.queue.send(id);
      }
    }
  }

  private async hasWorker(): Promise<boolean> {
    const workers = await liveWorkers(this.database);
    return workers.some(({ pools }) => poolsOfWorker({ ...this.settings, pools }).includes(DEFAULT_POOL));
  }
}

function resultOf(answer: OperationAnswer): object {
  if (answer.state === 'done') return answer.result;
  if (answer.state === 'refused') throw new TidegateError(answer.code, answer.reason, answer.details);
  throw new Error(`The operation failed on ${answer.worker}, whose log has the cause`);
}

function tooManyLostWorkers(): TidegateError {
  const message = `${MAX_LOST_WORKERS} workers stopped while they ran this, so nothing was changed. See whether it uses up their memory.`;
  return new TidegateError(WORKER_LOST, message);
}
