import { sameName } from '@tidegate/core';
import { type Dataset, takesSnapshots } from '@tidegate/definitions';
import type { Rule } from '@tidegate/rules';
import { isColumn } from '@tidegate/sql';

/**
 * The rules that can judge replayed or corrected rows. A table of snapshots has one row for each key whatever is done to
 * it, while its stored events repeat each key that has changed. So a UNIQUE rule on its keys is left out.
 */
export function rulesOnEdits(dataset: Dataset): Rule[] {
  if (!takesSnapshots(dataset)) return dataset.expectations;
  const keys = dataset.cdc?.keys ?? [];
  return dataset.expectations.filter(({ test }) => {
    if (test.kind !== 'unique') return true;
    const names = test.keys.filter(isColumn).map(({ parts }) => parts.join('.'));
    return !keys.every((key) => names.some((name) => sameName(name, key)));
  });
}
