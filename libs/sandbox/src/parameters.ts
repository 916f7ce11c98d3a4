import { type Place, suggest, TidegateError } from '@tidegate/core';
import { type Dataset, defaultsFor, type Definitions, type Job } from '@tidegate/definitions';
import type { Read } from '@tidegate/engine';
import { RUN_DATE } from '@tidegate/sql';

type Values = Read['parameters'];
type Jobs = Pick<Definitions, 'jobs'>;

/** The defaults of the jobs that run these datasets. Where two jobs have a parameter, the first by name counts. */
export function defaultParameters({ jobs }: Jobs, datasets: readonly Dataset[]): Values {
  const runsOne = ({ tasks }: Job) => tasks.some((task) => datasets.some(({ pipeline }) => pipeline === task.pipeline));
  const lastFirst = [...jobs.values()].filter(runsOne).sort((a, b) => b.name.localeCompare(a.name));
  const pipelines = datasets.map(({ pipeline }) => pipeline);
  return Object.fromEntries(lastFirst.flatMap((job) => Object.entries(defaultsFor(job, pipelines))));
}

/** The values to run these datasets with: those that are `given`, else the jobs' defaults, and for `run_date` the day of `now`. */
export function parametersFor(definitions: Jobs, datasets: readonly Dataset[], given: Values, now: Date): Values {
  return { [RUN_DATE]: now.toISOString().slice(0, 10), ...defaultParameters(definitions, datasets), ...given };
}

/** Throws for a given parameter that would have no effect, and for one that the datasets need and that has no value. */
export function checkParameters(datasets: readonly Dataset[], given: Values, values: Values, at?: Place): void {
  const used = datasets.flatMap(({ query }) => query.parameters.map(({ name }) => name));
  const unknown = Object.keys(given).find((name) => name !== RUN_DATE && !used.includes(name));
  if (unknown !== undefined) {
    const message = `The SQL that runs here has no parameter "${unknown}". ${suggest(unknown, [...used, RUN_DATE])}`;
    throw new TidegateError('unknown_parameter', message, { at });
  }
  const missing = used.find((name) => !Object.hasOwn(values, name));
  if (missing !== undefined)
    throw new TidegateError('unknown_parameter', `No job gives the parameter "${missing}" a value. Give it one here.`, {
      at,
    });
}
