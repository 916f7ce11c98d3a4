import { Injectable } from '@nestjs/common';
import { MAX_ITEMS, TidegateError } from '@tidegate/core';
import { Database } from '@tidegate/database';
import { type ForEach, graphOf, type ItemSource, reachable } from '@tidegate/definitions';
import { flowsOfAttempts, type QueryReading, TaskQueries } from '@tidegate/pipelines';
import { DefinitionStore } from '@tidegate/revisions';
import { taskOf } from '../attempt.ending.js';
import type { Claim } from '../attempt.lifecycle.js';
import { jobOf } from '../run.request.js';
import { type AttemptRow, attemptsOfTasks } from '../stores/attempt.store.js';
import { loadItems, type NewItem } from '../stores/task-item.store.js';
import { valueFillerFor } from '../values/value.filler.js';
import { parseExactly } from '../values/value.policy.js';
import { refreshesIn } from './item.advancer.js';
import { combineItems, tooManyItems, withEarlierSuccesses } from './item.policy.js';

/** Runs `work` with the versions of tables that the task's gates allow. */
export type GatedReading = <Result>(work: (reading: QueryReading) => Promise<Result>) => Promise<Result>;

/** Works out the items of a `for_each`'s attempt, and which of them an earlier attempt has done. */
@Injectable()
export class ItemPlanner {
  constructor(
    private readonly database: Database,
    private readonly definitions: DefinitionStore,
    private readonly queries: TaskQueries,
  ) {}

  /**
   * After an attempt that didn't succeed, only the items that didn't are run. But all are where a task upstream has since
   * changed what they read, or where a full refresh is about to undo their rows.
   */
  async plan(claim: Claim, forEach: ForEach, read: GatedReading): Promise<NewItem[]> {
    const { database, definitions } = this;
    const { attempt, run, task } = claim;
    const listAnew = () => read((reading) => this.list(claim, forEach, reading));
    const attempts = await attemptsOfTasks(database, run.id, [task.key]);
    const last = attempts.findLast(({ concurrency }) => concurrency !== null);
    if (!last || last.state === 'SUCCESS' || (await this.hasUpstreamChanged(claim, last)))
      return withEarlierSuccesses(await listAnew(), []);

    const earlier = await loadItems(database, [last.id]);
    const { work } = await taskOf({ definitions, sql: database }, run, last);
    const isEdited = work.kind !== 'job' || work.forEach?.written !== forEach.written;
    const items = isEdited ? await listAnew() : earlier.map(({ parameters }) => parameters);

    const hasRefreshed = last.repair === attempt.repair && earlier[0]?.state === 'SUCCESS';
    const willRefresh = refreshesIn(await definitions.at(attempt.revision), run, task) && !hasRefreshed;
    return withEarlierSuccesses(items, willRefresh ? [] : earlier);
  }

  /** Whether a repair has run a task upstream again since an attempt. A pipeline that made no version doesn't count. */
  private async hasUpstreamChanged({ attempt, run }: Claim, since: AttemptRow): Promise<boolean> {
    const { database } = this;
    const { tasks } = graphOf(jobOf(await this.definitions.at(attempt.revision), run.job));
    const upstream = reachable([attempt.task], (key) => tasks.get(key)?.dependsOn ?? []);
    const attempts = await attemptsOfTasks(database, run.id, [...upstream]);
    const later = attempts.filter(({ repair, task }) => repair > since.repair && task !== attempt.task);
    if (later.some(({ kind }) => kind !== 'pipeline')) return true;
    const flows = await flowsOfAttempts(
      database,
      later.map(({ id }) => id),
    );
    return [...flows.values()].flat().some(({ version }) => version !== null);
  }

  private async list({ run }: Claim, { sources }: ForEach, reading: QueryReading): Promise<Record<string, string>[]> {
    const lists = new Map<string, unknown[]>();
    for (const [name, source] of sources) lists.set(name, await this.valuesOf(run.id, name, source, reading));
    return combineItems(lists);
  }

  private async valuesOf(runId: string, name: string, source: ItemSource, reading: QueryReading): Promise<unknown[]> {
    if ('list' in source) return source.list.map(await valueFillerFor(this.database, runId, source.list));
    if ('reference' in source) {
      const fill = await valueFillerFor(this.database, runId, [source.reference]);
      const list = parseExactly(fill(source.reference));
      if (Array.isArray(list)) return list as unknown[];
      throw new TidegateError(
        'invalid_value',
        `for_each needs a list for ${name}, and ${source.reference} is none. Hand on a JSON array, or use collect_list.`,
      );
    }
    const { columns, rows, truncated } = await this.queries.answer(source.query, reading, MAX_ITEMS);
    if (truncated) throw tooManyItems();
    if (columns.length !== 1)
      throw new TidegateError('invalid_value', `The query under for_each must give one column: the values of ${name}.`);
    return rows.map(([value]) => value);
  }
}
