import { setTimeout as pause } from 'node:timers/promises';
import { Inject, Injectable } from '@nestjs/common';
import { DatabaseLost, type ErrorReporter, TidegateError, toFailure } from '@tidegate/core';
import { Database } from '@tidegate/database';
import { AttemptEnded } from '@tidegate/pipelines';
import { currentSpan, type Log, LOG, REPORTER, Tracing, untilEnd } from '@tidegate/runtime';
import { type AttemptFilter, AttemptLifecycle, type Claim } from './attempt.lifecycle.js';
import { WORKER_STOPPED } from './policies/retry.policy.js';
import { traceAttempt } from './run.spans.js';
import { type AttemptResult, type AttemptRow, isLive, renewLease } from './stores/attempt.store.js';
import { TaskPerformer } from './task.performer.js';
import { WORKER_NAME } from './worker.heartbeat.js';

/** How soon a worker learns of a cancel or a timeout. */
const CHECK_EVERY_MS = 300;

/**
 * For this long after it takes an attempt from the queue, a worker goes on with the run's next task itself. After that,
 * the attempts in the queue get their turn.
 */
export const TURN_MS = 250;

/** The reason for aborting an attempt when its worker is stopping. The task starts again on another worker. */
class HandedBack extends AttemptEnded {}

/** A worker's work on one attempt from the queue, and on the attempts that it claims straight after. */
interface Turn {
  /** Aborts the attempt that is running now. */
  ended: AbortController;
}

/** What a worker does with an attempt's id: claim it, keep its lease alive, run it, and record the result. */
@Injectable()
export class AttemptRunner {
  private readonly underWay = new Map<Turn, Promise<void>>();
  private isStopping = false;

  constructor(
    private readonly database: Database,
    private readonly lifecycle: AttemptLifecycle,
    private readonly performer: TaskPerformer,
    private readonly tracing: Tracing,
    @Inject(REPORTER) private readonly report: ErrorReporter,
    @Inject(LOG) private readonly log: Log,
  ) {}

  get isIdle(): boolean {
    return this.underWay.size === 0;
  }

  /**
   * Runs an attempt from the queue, and then for a short time the run's next attempts that `isForMe` accepts. A
   * stopping worker leaves the attempt unclaimed, and the reconciler sends it to another.
   */
  async run(attemptId: string, isForMe: AttemptFilter = () => false): Promise<void> {
    if (this.isStopping) return;
    const turn = { ended: new AbortController() };
    const endsAt = performance.now() + TURN_MS;
    const takes = (next: AttemptRow) => !this.isStopping && performance.now() < endsAt && isForMe(next);
    const done = this.runTurn(attemptId, turn, takes).finally(() => this.underWay.delete(turn));
    this.underWay.set(turn, done);
    await done;
  }

  /** Waits for the attempts under way. Those that take longer are stopped, and start again on another worker. */
  async stop(graceMs: number): Promise<void> {
    this.isStopping = true;
    const timer = setTimeout(() => {
      for (const { ended } of this.underWay.keys()) ended.abort(new HandedBack());
    }, graceMs);
    await Promise.allSettled(this.underWay.values());
    clearTimeout(timer);
  }

  private async runTurn(attemptId: string, turn: Turn, takes: AttemptFilter): Promise<void> {
    let claim = await this.lifecycle.claim(attemptId, WORKER_NAME);
    while (claim) {
      const claimed: Claim = claim;
      const span = traceAttempt(this.tracing, claimed.run, claimed.attempt);
      claim = await untilEnd(span, () => this.runClaimed(claimed, turn.ended, takes));
      // A hand-back applies to the next attempt too, so the aborted controller is kept.
      const isHandedBack = turn.ended.signal.reason instanceof HandedBack;
      if (!isHandedBack) turn.ended = new AbortController();
    }
  }

  /** Runs one claimed attempt to its end. Returns the next attempt, if recording the result claimed one. */
  private async runClaimed(claim: Claim, ended: AbortController, takes: AttemptFilter): Promise<Claim | undefined> {
    const { attempt, run } = claim;
    const attemptId = attempt.id;
    const ids = { job: run.job, run_id: run.id, task: attempt.task, attempt_id: attemptId };
    this.log('info', `Started ${run.job}.${attempt.task}`, { ...ids, attempt: attempt.number });
    const { leaseSeconds } = this.lifecycle;
    const timers = [
      this.watch(ended, (leaseSeconds * 1000) / 3, () => renewLease(this.database, attemptId, leaseSeconds), ids),
      this.watch(ended, CHECK_EVERY_MS, () => isLive(this.database, attemptId), ids),
    ];
    try {
      const performed = await this.performer
        .perform(claim, ended.signal)
        .catch((error: unknown): AttemptResult | undefined => {
          if (error instanceof AttemptEnded) return undefined;
          if (!(error instanceof TidegateError)) this.report(`running ${attempt.task}`, error, ids);
          return { state: 'FAILED', error: toFailure(error) };
        });
      let result = performed === 'waiting' ? undefined : performed;
      const isHandedBack = ended.signal.reason instanceof HandedBack;
      if (isHandedBack && performed !== 'waiting' && result?.state !== 'SUCCESS') {
        const message = `The worker ${WORKER_NAME} was stopped, and handed the task back.`;
        result = { state: 'FAILED', error: { code: WORKER_STOPPED, message } };
      }
      if (result?.error) currentSpan()?.fail(result.error.code);
      const next = await this.record(attempt, result, ended.signal, takes);
      const withoutResult = performed === 'waiting' ? 'it now waits for its runs' : 'no longer with this worker';
      const outcome = result?.error?.code ?? result?.state ?? withoutResult;
      this.log('info', `Ended ${run.job}.${attempt.task}: ${outcome}`, {
        ...ids,
        state: result?.state,
        code: result?.error?.code,
      });
      return next;
    } finally {
      timers.forEach(clearInterval);
    }
  }

  /**
   * Records an attempt's result. While the database is unreachable it tries again for the length of a lease, so that
   * finished work isn't done twice. After that the lease expires, and the reconciler ends the attempt.
   */
  private async record(
    attempt: AttemptRow,
    result: AttemptResult | undefined,
    signal: AbortSignal,
    takes: AttemptFilter,
  ): Promise<Claim | undefined> {
    const deadline = Date.now() + this.lifecycle.leaseSeconds * 1000;
    for (;;) {
      try {
        if (result) return await this.lifecycle.finish(attempt, result, takes);
        await this.lifecycle.expire(attempt);
        return undefined;
      } catch (error) {
        if (!(error instanceof DatabaseLost) || signal.aborted || Date.now() > deadline) throw error;
        await pause(CHECK_EVERY_MS);
      }
    }
  }

  /**
   * Calls `isStillLive` at intervals, and aborts the attempt once the answer is no. That only saves work: what keeps a
   * worker from committing for an ended attempt is the check in `UpdateContext.guarded`.
   */
  private watch(
    ended: AbortController,
    everyMs: number,
    isStillLive: () => Promise<boolean>,
    ids: Record<string, string>,
  ): NodeJS.Timeout {
    let isAsking = false;
    return setInterval(() => {
      if (isAsking) return;
      isAsking = true;
      isStillLive()
        .then((live) => {
          if (!live) ended.abort(new AttemptEnded());
        })
        .finally(() => {
          isAsking = false;
        })
        .catch((error: unknown) => this.report('renewing a lease', error, ids));
    }, everyMs);
  }
}
