import { Inject, Injectable } from '@nestjs/common';
import {
  DatabaseLost,
  type ErrorReporter,
  explainDiskError,
  type Settings,
  shortName,
  TidegateError,
} from '@tidegate/core';
import { Database } from '@tidegate/database';
import { WORKER_NAME } from '@tidegate/runs';
import { LOG, type Log, REPORTER, SETTINGS, Tracing, untilEnd } from '@tidegate/runtime';
import { SandboxRunner } from '@tidegate/sandbox';
import { Compactor } from './compactor.js';
import { RowCorrector } from './corrections/row.corrector.js';
import { RowEraser } from './erasures/row.eraser.js';
import { FileRetractor } from './file.retractor.js';
import {
  answerRequest,
  claimRequest,
  type OperationClaim,
  releaseRequest,
  setRequestLease,
} from './operation-request.store.js';
import {
  type OperationAnswer,
  type OperationContext,
  type OperationRequest,
  OperationWithdrawn,
} from './operation.request.js';
import { QuarantineCloser } from './quarantine.closer.js';
import { TableRewinder } from './rewinds/table.rewinder.js';

/** A claim's lease is renewed at least this often. That is also how soon a worker learns that the caller has gone. */
const RENEW_EVERY_MS = 1000;

/** Claims an operation, keeps its lease alive, runs it, and stores its answer. */
@Injectable()
export class OperationRunner {
  private readonly underWay = new Set<Promise<void>>();
  private readonly handBack = new AbortController();
  private isStopping = false;

  constructor(
    private readonly database: Database,
    private readonly closer: QuarantineCloser,
    private readonly retractor: FileRetractor,
    private readonly corrector: RowCorrector,
    private readonly rewinder: TableRewinder,
    private readonly eraser: RowEraser,
    private readonly compactor: Compactor,
    private readonly sandbox: SandboxRunner,
    private readonly tracing: Tracing,
    @Inject(SETTINGS) private readonly settings: Settings,
    @Inject(REPORTER) private readonly report: ErrorReporter,
    @Inject(LOG) private readonly log: Log,
  ) {}

  /** Runs an operation that the queue has delivered to this worker. A stopping worker leaves it to others. */
  async runDelivered(id: string): Promise<void> {
    if (this.isStopping) return;
    const done = this.runHere(id, this.handBack.signal).finally(() => this.underWay.delete(done));
    this.underWay.add(done);
    await done;
  }

  /** Waits for the delivered operations that are under way. Those that take longer are stopped, and given back. */
  async stop(graceMs: number): Promise<void> {
    this.isStopping = true;
    const timer = setTimeout(() => this.handBack.abort(), graceMs);
    await Promise.allSettled(this.underWay);
    clearTimeout(timer);
  }

  /** Runs an operation in this process, unless another has claimed it. */
  async runHere(id: string, stopped: AbortSignal): Promise<void> {
    const claim = await claimRequest(this.database, id, this.settings.leaseSeconds);
    if (!claim) return;
    const span = this.tracing.start(`operation ${claim.request.kind}`, claim.traceparent, { kind: 'consumer' });
    await untilEnd(span, () => this.runClaimed(claim, stopped));
  }

  private async runClaimed(claim: OperationClaim, stopped: AbortSignal): Promise<void> {
    const { database } = this;
    this.log('info', `Started ${describe(claim.request)}`, { operation_id: claim.id });

    const withdrawn = new AbortController();
    const signal = AbortSignal.any([stopped, withdrawn.signal]);
    const stopRenewing = this.keepLease(claim, withdrawn);
    const answer = await this.answer(claim, signal).finally(stopRenewing);
    // An operation that has committed has stored its answer already, and this changes nothing.
    if (answer) await answerRequest(database, claim, answer);
    else await releaseRequest(database, claim);
  }

  /** Undefined where the operation was stopped before it came to an end. */
  private async answer(claim: OperationClaim, signal: AbortSignal): Promise<OperationAnswer | undefined> {
    const context: OperationContext = {
      signal,
      saveResult: async (sql, result) => {
        const isSaved = !signal.aborted && (await answerRequest(sql, claim, { state: 'done', result }));
        if (!isSaved) throw new OperationWithdrawn();
      },
    };
    try {
      return { state: 'done', result: await this.perform(claim.request, context) };
    } catch (thrown) {
      if (signal.aborted || thrown instanceof OperationWithdrawn) return undefined;
      // Whether it committed is for the request's row to tell, once the database is back.
      if (thrown instanceof DatabaseLost) throw thrown;
      const error = explainDiskError(thrown);
      if (error instanceof TidegateError) {
        const { cause: _cause, ...details } = error.details;
        return { state: 'refused', code: error.code, reason: error.reason, details };
      }
      this.report(`trying ${describe(claim.request)}`, error, { operation_id: claim.id });
      return { state: 'crashed', worker: WORKER_NAME };
    }
  }

  private perform(request: OperationRequest, context: OperationContext): Promise<object> {
    switch (request.kind) {
      case 'replay':
      case 'discard':
        return this.closer.close(request, context);
      case 'retract':
        return this.retractor.retract(request, context);
      case 'correct':
        return this.corrector.correct(request, context);
      case 'rewind':
        return this.rewinder.rewind(request, context);
      case 'erase':
        return this.eraser.erase(request, context);
      case 'compact':
        return this.compactor.compact(request, context);
      case 'preview':
        return this.sandbox.preview(request.request, context.signal);
      case 'diff':
        return this.sandbox.diff(request.request, context.signal);
      case 'inputs':
        return this.sandbox.inputs(request.request, context.signal);
    }
  }

  /** Returns the function that stops the renewals, which waits for one that is under way. */
  private keepLease(claim: OperationClaim, withdrawn: AbortController): () => Promise<void> {
    const { leaseSeconds } = this.settings;
    let renewal: Promise<void> | undefined;
    const renew = async () => {
      try {
        if (!(await setRequestLease(this.database, claim, leaseSeconds))) withdrawn.abort(new OperationWithdrawn());
      } catch (error) {
        this.report('renewing a lease', error, { operation_id: claim.id });
      }
      renewal = undefined;
    };
    const timer = setInterval(
      () => {
        renewal ??= renew();
      },
      Math.min(RENEW_EVERY_MS, (leaseSeconds * 1000) / 3),
    );
    return async () => {
      clearInterval(timer);
      await renewal;
    };
  }
}

/** What an operation does, for the log. */
function describe(operation: OperationRequest): string {
  if ('table' in operation) return `to ${operation.kind} in ${shortName(operation.table)}`;
  return `to answer a request for ${operation.kind} of the project ${operation.request.project}`;
}
