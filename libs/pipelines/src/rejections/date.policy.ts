import { createHash } from 'node:crypto';
import type { ListedFile } from '@tidegate/connectors';
import { type Failure, listed, shortName } from '@tidegate/core';
import { type Dataset, type Definitions, hasKnownContents, reachable, tablesRead } from '@tidegate/definitions';
import { canFail, RUN_DATE } from '@tidegate/sql';
import type { TableState } from '../fitness/lineage.js';
import { VALIDATION_FAILED } from '../verdicts/flow.report.js';
import type { Rejection } from './rejection.js';

/**
 * How a dataset's verdict depends on `:run_date`. With `own`, its batch can be judged for another date on the spot.
 * With `upstream`, its input would have to be made for that date, which takes a repair of that date's run.
 */
export type DateDependence = 'none' | 'own' | 'upstream';

const usesDate = ({ query }: Dataset) => query.parameters.some(({ name }) => name === RUN_DATE);

export function dateDependenceOf({ datasets }: Pick<Definitions, 'datasets'>, dataset: Dataset): DateDependence {
  if (!dataset.expectations.some(canFail)) return 'none';
  const viewsRead = (reader: Dataset) =>
    tablesRead(reader)
      .flatMap((table) => datasets.get(table) ?? [])
      .filter(({ kind }) => kind === 'materialized_view');
  if ([...reachable([dataset], viewsRead)].some(usesDate)) return 'upstream';
  if (!usesDate(dataset)) return 'none';
  // The date can decide which records, which version or which of a program's rows these give.
  const isLoadedByDate = dataset.query.inputs.some(
    (input) => input.kind === 'system' || input.kind === 'program' || ('asOf' in input && input.asOf),
  );
  return isLoadedByDate ? 'upstream' : 'own';
}

/**
 * Lists the input that has arrived for a view, so that a date on which nothing new arrived can be recognized. `lineage` is
 * that of the tables that the view reads. What it reads of a database or of the system's records is new in every run.
 */
export function arrivalsFor(
  { datasets }: Pick<Definitions, 'datasets'>,
  dataset: Dataset,
  read: { lineage: readonly TableState[]; files: readonly ListedFile[]; runId: string },
): string[] {
  const takesInRows = ({ table_name }: TableState) =>
    datasets.get(table_name)?.query.inputs.some((input) => input.stream || input.kind !== 'table') ?? true;
  const arrivals = read.lineage
    .filter((state) => state.total_rows > 0 && takesInRows(state))
    .map(({ table_name, version }) => `${table_name}@${version}`);
  if (read.files.length > 0) {
    const listing = read.files.map(({ path, size, modifiedMs }) => [path, size, modifiedMs]);
    arrivals.push(createHash('sha256').update(JSON.stringify(listing)).digest('hex'));
  }
  if (!dataset.query.inputs.every(hasKnownContents)) arrivals.push(read.runId);
  return arrivals;
}

/**
 * The rejections that stand once a view has failed for a date. The failure is added only if input has arrived that is
 * neither among `passed`, the arrivals of the view's last commit, nor among those of an earlier failed date.
 */
export function afterFailedDate(
  standing: readonly Rejection[],
  failed: Rejection,
  passed: readonly string[],
): Rejection[] {
  if (standing.some(({ run_date }) => run_date === failed.run_date)) return [...standing];
  const earlierDates = standing.filter(({ run_date }) => run_date < failed.run_date);
  const known = new Set([...passed, ...earlierDates.flatMap(({ arrivals }) => arrivals)]);
  const hasNewInput = failed.arrivals.some((arrival) => !known.has(arrival));
  return hasNewInput ? [...standing, failed] : [...standing];
}

/** The failure of a batch whose dataset has failed for other dates, which only their own runs can judge again. */
export function failureOfOtherDates({ table }: Dataset, standing: readonly Rejection[]): Failure {
  const dates = [...new Set(standing.map(({ run_date }) => run_date))];
  const runs = [...new Set(standing.map(({ run_id }) => run_id))];
  const message =
    `${shortName(table)} has failed for ${listed(dates)}, and passing for another date doesn't clear that. ` +
    `Mend that input or waive the rule, by repairing ${listed(runs)}.`;
  return { code: VALIDATION_FAILED, message, repair_runs: runs };
}
