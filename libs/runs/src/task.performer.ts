import { Injectable } from '@nestjs/common';
import { required, Secrets, TidegateError } from '@tidegate/core';
import { Database, type Sql } from '@tidegate/database';
import { concurrencyOf, type ForEach, graphOf, reachable, type Work } from '@tidegate/definitions';
import { AttemptEnded, TaskQueries, type UpdateContext, UpdateRunner } from '@tidegate/pipelines';
import { DefinitionStore } from '@tidegate/revisions';
import { AttemptLifecycle, type Claim } from './attempt.lifecycle.js';
import { isInOpenBackfill } from './backfills/backfill.store.js';
import { CommandRunner } from './command.runner.js';
import { type GatedReading, ItemPlanner } from './for-each/item.planner.js';
import { jobOf } from './run.request.js';
import {
  attemptIdsOf,
  attemptIdsOfRepair,
  type AttemptResult,
  type AttemptRow,
  findAttempt,
  lockRunningAttempt,
  saveApplication,
} from './stores/attempt.store.js';
import { familyOf, withDescendants } from './stores/run-family.store.js';
import { datesPassedBy, isOfThePast, runsOfThePastBefore } from './stores/run-search.store.js';
import { findRun, type RunRow } from './stores/run.store.js';
import { type Values, valuesOfRow } from './values/value.policy.js';
import { collectValues } from './values/values.file.js';

/** Does the work of a claimed attempt, whatever its kind of task. */
@Injectable()
export class TaskPerformer {
  constructor(
    private readonly database: Database,
    private readonly definitions: DefinitionStore,
    private readonly lifecycle: AttemptLifecycle,
    private readonly updates: UpdateRunner,
    private readonly queries: TaskQueries,
    private readonly commands: CommandRunner,
    private readonly items: ItemPlanner,
    private readonly secrets: Secrets,
  ) {}

  /** A job task gives `waiting`: its attempt goes on without this worker, until the runs that it started have ended. */
  async perform(claim: Claim, signal: AbortSignal): Promise<AttemptResult | 'waiting'> {
    const { queries } = this;
    const { work } = claim.task;
    switch (work.kind) {
      case 'job':
        if (work.forEach) await this.fanOut(claim, { job: work.job, forEach: work.forEach }, signal);
        return 'waiting';
      case 'condition':
        return { state: 'SUCCESS', outcome: await queries.evaluate(work.query, claim.parameters, signal) };
      case 'values': {
        const read = this.gatedReading(claim, signal);
        const values = await read(async (reading) => valuesOfRow(await queries.answer(work.query, reading, 1)));
        return { state: 'SUCCESS', values };
      }
      case 'command':
        return { state: 'SUCCESS', values: await this.runCommand(work, claim, signal) };
      case 'pipeline':
      case 'export': {
        const error = await this.updates.run(await this.contextOf(claim, work.pipeline, signal));
        return error ? { state: 'FAILED', error } : { state: 'SUCCESS' };
      }
    }
  }

  private async fanOut(claim: Claim, fanOut: { job: string; forEach: ForEach }, signal: AbortSignal): Promise<void> {
    const items = await this.items.plan(claim, fanOut.forEach, this.gatedReading(claim, signal));
    const concurrency = concurrencyOf(await this.definitions.at(claim.attempt.revision), fanOut);
    await this.lifecycle.fanOut(claim.attempt, items, concurrency);
  }

  private gatedReading(claim: Claim, signal: AbortSignal): GatedReading {
    const { parameters, task } = claim;
    return async (work) => {
      if (task.pipeline === null) return work({ numbers: new Map(), parameters, signal });
      const context = await this.contextOf(claim, task.pipeline, signal);
      return this.updates.runReader(context, (numbers) => work({ numbers, parameters, signal }));
    };
  }

  /** Gives the values that the command hands on. It throws where the command fails. */
  private async runCommand(
    { args, env, pipeline }: Extract<Work, { kind: 'command' }>,
    claim: Claim,
    signal: AbortSignal,
  ): Promise<Values | undefined> {
    const run = (inputs: Record<string, string>) =>
      collectValues(this.secrets, async (file) => {
        const variables = { ...inputs, TIDEGATE_VALUES: file };
        const { problem, lastLines, howToSeeLog } = await this.commands.run({ args, env, variables }, claim, signal);
        if (problem !== undefined)
          throw new TidegateError('command_failed', lastLines ? `${problem}. ${howToSeeLog}` : `${problem}.`);
      });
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
      parameters: claim.parameters,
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
