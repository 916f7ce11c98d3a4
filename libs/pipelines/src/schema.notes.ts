import { listed } from '@tidegate/core';
import type { SchemaChange } from '@tidegate/engine';

/** For the run's summary. A new column of the table has a note of its own. */
export function describeChanges(changes: readonly SchemaChange[]): string[] {
  const words = {
    rescued: 'Not in the schema, so rescued',
    ignored: 'Not in the schema, so ignored',
    missing: 'Missing, so NULL',
  };
  return Object.entries(words).flatMap(([kind, text]) => {
    const found = changes.filter(({ change }) => change === kind).map(({ column, file }) => `${column} (${file})`);
    return found.length > 0
      ? [`${text}: ${listed(found.length > 10 ? [...found.slice(0, 10), 'others'] : found)}.`]
      : [];
  });
}
