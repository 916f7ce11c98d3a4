import { setTimeout as pause } from 'node:timers/promises';
import { Inject, Injectable } from '@nestjs/common';
import type { Command } from '@tidegate/connectors';
import { DatabaseLost, type ErrorReporter, type Failure, required, TidegateError, toFailure } from '@tidegate/core';
import { Database, type Sql } from '@tidegate/database';
import { graphOf, reachable, type Work } from '@tidegate/definitions';
import { AttemptEnded, ConditionEvaluator, type UpdateContext, UpdateRunner } from '@tidegate/pipelines';
import { DefinitionStore } from '@tidegate/revisions';
import { type Log, LOG, REPORTER } from '@tidegate/runtime';
import { type AttemptFilter, AttemptLifecycle, type Claim } from './attempt.lifecycle.js';
import { isInOpenBackfill } from './backfills/backfill.store.js';
import { CommandRunner } from './command.runner.js';
import { WORKER_STOPPED } from './policies/retry.policy.js';
import { jobOf } from './run.request.js';
import {
  attemptIdsOf,
  attemptIdsOfRepair,
  type AttemptResult,
  type AttemptRow,
  findAttempt,
  isLive,
  lockRunningAttempt,
  renewLease,
  saveApplication,
} from './stores/attempt.store.js';
import { familyOf, withDescendants } from './stores/run-family.store.js';
import { datesPassedBy, isOfThePast, runsOfThePastBefore } from './stores/run-search.store.js';
import { findRun, type RunRow } from './stores/run.store.js';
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
    private readonly definitions: DefinitionStore,
    private readonly lifecycle: AttemptLifecycle,
    private readonly updates: UpdateRunner,
    private readonly conditions: ConditionEvaluator,
    private readonly commands: CommandRunner,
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
      claim = await this.runClaimed(claim, turn.ended, takes);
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
      let result = await this.perform(claim, ended.signal).catch((error: unknown): AttemptResult | undefined => {
        if (error instanceof AttemptEnded) return undefined;
        if (!(error instanceof TidegateError)) this.report(`running ${attempt.task}`, error, ids);
        return { state: 'FAILED', error: toFailure(error) };
      });
      const isHandedBack = ended.signal.reason instanceof HandedBack;
      if (isHandedBack && result?.state !== 'SUCCESS' && attempt.kind !== 'job') {
        const message = `The worker ${WORKER_NAME} was stopped, and handed the task back.`;
        result = { state: 'FAILED', error: { code: WORKER_STOPPED, message } };
      }
      const next = await this.record(attempt, result, ended.signal, takes);
      const outcome = result?.error?.code ?? result?.state ?? 'no longer with this worker';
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
   * worker from committing for an ended attempt is the check in `guardedTransaction`.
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

  /** Does the task's work. Returns undefined for a job task, whose attempt goes on without this worker. */
  private async perform(claim: Claim, signal: AbortSignal): Promise<AttemptResult | undefined> {
    const { updates, conditions } = this;
    const { work } = claim.task;
    if (work.kind === 'job') return undefined;
    if (work.kind === 'condition')
      return { state: 'SUCCESS', outcome: await conditions.evaluate(work.query, claim.run.parameters, signal) };
    const error =
      work.kind === 'command'
        ? await this.runCommandTask(work, claim, signal)
        : await updates.run(await this.contextOf(claim, work.pipeline, signal));
    return error ? { state: 'FAILED', error } : { state: 'SUCCESS' };
  }

  private async runCommandTask(
    { args, env, pipeline }: Extract<Work, { kind: 'command' }>,
    claim: Claim,
    signal: AbortSignal,
  ): Promise<Failure | undefined> {
    const run = async (variables: Command['variables']) => {
      const { problem, lastLines, howToSeeLog } = await this.commands.run({ args, env, variables }, claim, signal);
      if (problem === undefined) return undefined;
      return { code: 'command_failed', message: lastLines ? `${problem}. ${howToSeeLog}` : `${problem}.` };
    };
    if (pipeline === null) return run({});
    const context = await this.contextOf(claim, pipeline, signal);
    return this.updates.runCommand(context, (folder) => run({ TIDEGATE_INPUT: folder }));
  }

  private async contextOf(claim: Claim, name: string, signal: AbortSignal): Promise<UpdateContext> {
    const { attempt, run } = claim;
    const revision = await this.definitions.at(attempt.revision);
    const pipeline = required(revision.pipelines.get(name), `the pipeline ${name}`);

    const { full_refresh, force } = run.options.repair ?? run.options;
    const chosen = pipeline.datasets.filter(({ table }) => run.options.tables?.includes(table));
    return {
      runId: run.id,
      job: run.job,
      isContinuous: run.trigger === 'continuous',
      isOfPastDate: isOfThePast(run),
      datesPassedBy,
      runsOfPastDates: (sql) => runsOfThePastBefore(sql, run),
      isInBackfill: await isInOpenBackfill(this.database, run),
      task: attempt.task,
      attemptId: attempt.id,
      repair: attempt.repair,
      revision,
      pipeline,
      datasets: chosen.length > 0 ? chosen : pipeline.datasets,
      parameters: run.parameters,
      fullRefresh: {
        tables: new Set(full_refresh === true ? pipeline.datasets.map(({ table }) => table) : full_refresh),
        force,
      },
      upstreamAttempts: async (sql) => withDescendants(sql, await this.upstreamOf(sql, attempt, run)),
      attemptsOfRepair: (sql) => attemptIdsOfRepair(sql, run.id, attempt.repair),
      runFamily: (sql) => familyOf(sql, run.id),
      noteApplication: (id) => saveApplication(this.database, attempt.id, id),
      runCommand: (command) => this.commands.run(command, claim, signal),
      signal,
      guarded: (work, options) => this.guardedTransaction(attempt.id, work, options?.actsOutside),
    };
  }

  /** Runs `work` in a transaction that commits only if the attempt is still running. Otherwise it throws `AttemptEnded`. */
  private guardedTransaction<T>(attemptId: string, work: (sql: Sql) => Promise<T>, actsOutside?: boolean): Promise<T> {
    return this.database.transaction(async (sql) => {
      const isRunning = lockRunningAttempt(sql, attemptId);
      // Work that acts outside the database can't be rolled back, so it waits for the guard's answer.
      if (actsOutside && !(await isRunning)) throw new AttemptEnded();
      // Other work's statements follow the guard's without waiting for its answer, and are rolled back if it says no.
      const result = work(sql);
      await Promise.allSettled([isRunning, result]);
      if (!(await isRunning)) throw new AttemptEnded();
      return result;
    });
  }

  /** The ids of the attempts upstream of this one, including those upstream of the job task that started its run. */
  private async upstreamOf(sql: Sql, attempt: AttemptRow, run: RunRow): Promise<string[]> {
    const { tasks } = graphOf(jobOf(await this.definitions.at(attempt.revision, sql), run.job));
    const upstream = reachable([attempt.task], (key) => tasks.get(key)?.dependsOn ?? []);
    const own = await attemptIdsOf(sql, run.id, [...upstream]);
    const parent = run.parent_attempt === null ? undefined : await findAttempt(sql, run.parent_attempt);
    if (!parent) return own;
    const parentRun = await findRun(sql, parent.run_id);
    const inherited = await this.upstreamOf(sql, parent, parentRun);
    return [...own, ...inherited];
  }
}
