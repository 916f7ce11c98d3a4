import { findTable, type Place, shortName, suggest, TidegateError } from '@tidegate/core';
import type { Dataset, Definitions, Job } from '@tidegate/definitions';
import type { Read } from '@tidegate/engine';
import { RUN_DATE } from '@tidegate/sql';

type Datasets = Pick<Definitions, 'datasets' | 'viewDatasets'>;

/** The tables and the views, each after those that it reads. */
export function allDatasets({ datasets, viewDatasets }: Datasets): Dataset[] {
  return [...datasets.values(), ...viewDatasets.values()];
}

/** The table or view that a name means. */
export function datasetNamed(definitions: Datasets, written: string, at?: Place): Dataset {
  const all = allDatasets(definitions);
  const names = all.map(({ table }) => table);
  const name = findTable(written, names);
  const found = all.find(({ table }) => table === name);
  if (found) return found;
  const message = `The project has no table "${written}". ${suggest(written, names.map(shortName))}`;
  throw new TidegateError('unknown_table', message, { at });
}

/** The parameters of the jobs that run these datasets, with their defaults. Of two jobs, the first by name counts. */
export function defaultParameters(
  { jobs }: Pick<Definitions, 'jobs'>,
  datasets: readonly Dataset[],
): Record<string, string> {
  const runsOne = ({ tasks }: Job) => tasks.some((task) => datasets.some(({ pipeline }) => pipeline === task.pipeline));
  const lastFirst = [...jobs.values()].filter(runsOne).sort((a, b) => b.name.localeCompare(a.name));
  return Object.fromEntries(lastFirst.flatMap(({ parameters }) => [...parameters]));
}

/** The names of the parameters that these datasets use. */
export function parametersUsedBy(datasets: readonly Dataset[]): string[] {
  return [...new Set(datasets.flatMap(({ query }) => query.parameters.map(({ name }) => name)))];
}

/** Throws for a given parameter that would have no effect, and for one that the datasets need and that has no value. */
export function checkParameters(
  datasets: readonly Dataset[],
  given: Read['parameters'],
  values: Read['parameters'],
  at?: Place,
): void {
  const used = parametersUsedBy(datasets);
  const unknown = Object.keys(given).find((name) => name !== RUN_DATE && !used.includes(name));
  if (unknown !== undefined) {
    const message = `The SQL that runs here has no parameter "${unknown}". ${suggest(unknown, [...used, RUN_DATE])}`;
    throw new TidegateError('unknown_parameter', message, { at });
  }
  const missing = used.find((name) => name !== RUN_DATE && !Object.hasOwn(values, name));
  if (missing !== undefined)
    throw new TidegateError('unknown_parameter', `No job gives the parameter "${missing}" a value. Give it one here.`, {
      at,
    });
}
