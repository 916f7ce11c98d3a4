import { type ItemSource, referencesIn, type Task } from '@tidegate/definitions';

// A parameter that a task takes from a query, or from another task's values, can have the value of a row. Runs and attempts
// record the names of such parameters, so that they are shown only to those who may see any row.

const HIDDEN = '(hidden)';

const usesValue = (text: string) => referencesIn(text).length > 0;

const isWrittenOut = (source: ItemSource) => 'list' in source && !source.list.some(usesValue);

/** The names of those parameters of a task, and of its items, whose values are not written in its definition. */
export function rowParametersOf({ parameters, work }: Task): string[] {
  const own = Object.entries(parameters).filter(([, text]) => usesValue(text));
  const sources = work.kind === 'job' ? [...(work.forEach?.sources ?? [])] : [];
  const ofItems = sources.filter(([, source]) => !isWrittenOut(source));
  return [...own, ...ofItems].map(([name]) => name);
}

/** The parameters, with a placeholder for the value of each one that is named in `hidden`. */
export function hideParameters(parameters: Record<string, string>, hidden: readonly string[]): Record<string, string> {
  const entries = Object.entries(parameters).map(
    ([name, value]) => [name, hidden.includes(name) ? HIDDEN : value] as const,
  );
  return Object.fromEntries(entries);
}
