import { type AlertEvent, counted, listed, showFailure } from '@tidegate/core';
import type { Violation } from '@tidegate/events';
import { brokenRules, violationOf } from '@tidegate/pipelines';
import { alerterOf } from '../run.alerts.js';
import type { Step } from '../step.js';
import { flowsUnder } from '../stores/run-family.store.js';
import type { RunRow } from '../stores/run.store.js';
import { loadTasks, type TaskRow } from '../stores/task.store.js';
import type { BackfillRow } from './backfill.store.js';

const NAMED_DATES = 10;

function someDates(dates: readonly string[]): string {
  const more = dates.length - NAMED_DATES;
  return listed(more > 0 ? [...dates.slice(0, NAMED_DATES), `${more} more`] : dates);
}

/** Sends each destination one summary of an ended backfill, as the gravest of its events that the destination takes. */
export async function alertOnBackfill(
  step: Step,
  backfill: BackfillRow,
  runs: ReadonlyMap<string, RunRow>,
): Promise<void> {
  const { sql } = step;
  const { id, job, dates, note } = backfill;
  const failed = dates.filter((date) => runs.get(date)?.state !== 'SUCCESS');
  const warned: string[] = [];
  const violations: Violation[] = [];
  let first: { run: RunRow; task: TaskRow } | undefined;
  for (const [date, run] of runs) {
    for (const task of await loadTasks(sql, [run.id])) {
      const flows = [...(await flowsUnder(sql, task.attemptId)).values()].flat();
      if (flows.some(({ expectations }) => expectations.some(({ status }) => status === 'warning'))) warned.push(date);
      if (run.state === 'SUCCESS' || !task.error) continue;
      first ??= { run, task };
      for (const flow of flows) {
        for (const rule of brokenRules(flow)) violations.push(await violationOf(sql, flow, rule));
      }
    }
  }

  const events: AlertEvent[] = [];
  if (violations.length > 0) events.push('validation_failed');
  if (failed.length > 0) events.push('run_failed', 'task_failed');
  if (warned.length > 0) events.push('quality_warning');
  if (failed.length === 0) events.push('run_succeeded');

  const outcome =
    failed.length > 0
      ? `failed for ${failed.length} of ${counted(dates.length, 'date')}: ${someDates(failed)}`
      : `succeeded for ${counted(dates.length, 'date')}`;
  const warnings =
    warned.length > 0 ? `. A rule crossed its warning threshold for ${someDates([...new Set(warned)])}` : '';
  const failure = first?.task.error ? showFailure(first.task.error, false) : undefined;
  const error = note === null ? failure : { code: 'backfill_stopped', message: note };
  const outbox = await alerterOf(step, job);
  await outbox.sendOnce(events, {
    summary: `${job}: the backfill ${id} ${outcome}${warnings}`,
    backfill: { id, dates: dates.length, failed_dates: failed },
    run_id: first?.run.id ?? null,
    task: first?.task.key ?? null,
    error: error ? { code: error.code, message: error.message } : null,
    violations: violations.slice(0, NAMED_DATES),
    repair_command: failed.length > 0 ? `tidegate repair ${id}` : null,
  });
}
