import type { BackfillAdvice } from './errors.js';
import { listed, quoteArgument, shortName } from './names.js';

export function backfillCommand({ job, from, to, parameters }: BackfillAdvice): string {
  const flags = Object.entries(parameters).map(([name, value]) => ` --param ${quoteArgument(`${name}=${value}`)}`);
  return `tidegate backfill ${job ?? 'JOB'} --from ${from} --to ${to}${flags.join('')}`;
}

/** A backfill's id starts with this, which no run's does. So a command that takes an id can tell which it has. */
export const BACKFILL_PREFIX = 'bf-';

/** The sentence that warns of materialized views which would show an old date. */
export function describeLeftBehind(views: readonly string[], date: string): string {
  const [verb, its] = views.length === 1 ? ['uses', 'its'] : ['use', 'their'];
  return `${listed(views.map(shortName))} ${verb} :run_date, and would show ${date} until ${its} next run.`;
}
