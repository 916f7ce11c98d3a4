import { suggest, TidegateError } from '@tidegate/core';
import type { Sql } from '@tidegate/database';
import { fillReferences, referencesIn } from '@tidegate/definitions';
import { attemptsOfTasks } from '../stores/attempt.store.js';

/**
 * Returns a function that puts the values of a run's earlier tasks into any of these texts. Each task's last attempt counts,
 * so a repair has the values of the tasks that it doesn't run again. The function throws for a value that is missing.
 */
export async function valueFillerFor(
  sql: Sql,
  runId: string,
  texts: readonly string[],
): Promise<(text: string) => string> {
  const keys = texts.flatMap(referencesIn).map(({ task }) => task);
  const attempts = keys.length > 0 ? await attemptsOfTasks(sql, runId, keys) : [];
  return (text) =>
    fillReferences(text, ({ task, name }) => {
      const last = attempts.findLast((attempt) => attempt.task === task);
      if (last?.state !== 'SUCCESS') {
        const message = `This needs the value "${name}" of ${task}, which has not succeeded in this run. To run it: tidegate repair ${runId} --task ${task}`;
        throw new TidegateError('unknown_value', message);
      }
      const values = new Map(Object.entries(last.task_values ?? {}));
      const value = values.get(name);
      if (value !== undefined) return value;
      const message = `${task} handed on no value "${name}", or it was NULL. ${suggest(name, values.keys())} Once that is mended: tidegate repair ${runId} --task ${task}`;
      throw new TidegateError('unknown_value', message);
    });
}
