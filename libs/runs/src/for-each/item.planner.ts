import { Injectable } from '@nestjs/common';
import { MAX_ITEMS, TidegateError } from '@tidegate/core';
import { Database } from '@tidegate/database';
import { type ForEach, graphOf, type ItemSource, reachable } from '@tidegate/definitions';
import { type QueryReading, TaskQueries } from '@tidegate/pipelines';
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

  /** After an attempt that didn't succeed, only the items that didn't are run, unless a full refresh undoes the others. */
  async plan(claim: Claim, forEach: ForEach, read: GatedReading): Promise<NewItem[]> {
    const { database } = this;
    const { attempt, run, task } = claim;
    const revision = await this.definitions.at(attempt.revision);
    const attempts = await attemptsOfTasks(database, run.id, [task.key]);
    const last = attempts.findLast(({ concurrency }) => concurrency !== null);
    const unfinished = last?.state === 'SUCCESS' ? undefined : last;
    const earlier = unfinished ? await loadItems(database, [unfinished.id]) : [];

    const keepsList = unfinished !== undefined && (await this.hasSameList(claim, forEach, unfinished));
    const items = keepsList
      ? earlier.map(({ parameters }) => parameters)
      : await read((reading) => this.list(claim, forEach, reading));
    return withEarlierSuccesses(items, refreshesIn(revision, run, task) ? [] : earlier);
  }

  /** An earlier attempt's list holds, unless the `for_each` has been edited or a task upstream has run again. */
  private async hasSameList({ attempt, run }: Claim, forEach: ForEach, earlier: AttemptRow): Promise<boolean> {
    const { database, definitions } = this;
    const { work } = await taskOf({ definitions, sql: database }, run, earlier);
    if (work.kind !== 'job' || work.forEach?.written !== forEach.written) return false;
    const { tasks } = graphOf(jobOf(await definitions.at(attempt.revision), run.job));
    const upstream = reachable([attempt.task], (key) => tasks.get(key)?.dependsOn ?? []);
    return (await attemptsOfTasks(database, run.id, [...upstream])).every(({ repair }) => repair <= earlier.repair);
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
