import { findTable, type Place, shortName, suggest, TABLE_PART_PATTERN, TidegateError } from '@tidegate/core';
import type { Dataset, Definitions } from '@tidegate/definitions';

type Datasets = Pick<Definitions, 'datasets' | 'viewDatasets'>;

/** The tables, each after those that it reads, and then the views. No dataset reads a view: its SQL is put in its place. */
export function allDatasets({ datasets, viewDatasets }: Datasets): Dataset[] {
  return [...datasets.values(), ...viewDatasets.values()];
}

/** The table or view that a name means. */
export function datasetNamed(definitions: Datasets, written: string, at?: Place): Dataset {
  const all = allDatasets(definitions);
  const names = all.map(({ table }) => table);
  const name = tableMeantBy(written, names);
  const found = all.find(({ table }) => table === name);
  if (found) return found;
  const message = `The project has no table "${written}". ${suggest(written, names.map(shortName))}`;
  throw new TidegateError('unknown_table', message, { at });
}

/** Works like `findTable`, and takes any text: what is no table's name at all means no table. */
export function tableMeantBy(written: string, tables: readonly string[]): string | undefined {
  const parts = written.split('.');
  return parts.length <= 3 && parts.every((part) => TABLE_PART_PATTERN.test(part))
    ? findTable(written, tables)
    : undefined;
}
