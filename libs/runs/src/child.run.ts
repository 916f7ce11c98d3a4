import { RUN_DATE } from '@tidegate/sql';
import { createRun } from './run.admission.js';
import { jobOf } from './run.request.js';
import type { Step } from './step.js';
import type { AttemptRow } from './stores/attempt.store.js';
import type { RunRow } from './stores/run.store.js';

/** How one of a `for_each`'s runs differs from the one run of a plain job task. */
interface ItemRun {
  parameters: Record<string, string>;
  concurrency: number;
  /** Whether this run does the full refresh that its parent was asked for. */
  refreshes: boolean;
}

/** Starts a run for a job task's attempt. It gets those of its parent's parameters that its job has, and the task's own. */
export async function startChildRun(
  step: Step,
  run: RunRow,
  attempt: AttemptRow,
  name: string,
  item?: ItemRun,
): Promise<RunRow> {
  const revision = await step.definitions.at(attempt.revision, step.sql);
  const job = jobOf(revision, name);
  const inherited = Object.entries(run.parameters).filter(([parameter]) => job.parameters.has(parameter));
  const refreshes = item?.refreshes ?? true;
  return createRun(step, revision, job, {
    trigger: 'job',
    by: `the run ${run.id} of ${run.job}`,
    request: {
      parameters: { ...Object.fromEntries(inherited), ...attempt.parameters, ...item?.parameters },
      full_refresh: refreshes && run.options.full_refresh === true && !run.options.repair,
      force: run.options.force,
    },
    parent: {
      attemptId: attempt.id,
      runDate: run.parameters[RUN_DATE],
      traceparent: run.traceparent,
      repair: refreshes ? run.options.repair : undefined,
      of_past_date: run.options.of_past_date,
      concurrency: item?.concurrency,
      row_parameters: [...(run.options.row_parameters ?? []), ...(attempt.row_parameters ?? [])],
    },
    backfillId: run.backfill_id,
  });
}
