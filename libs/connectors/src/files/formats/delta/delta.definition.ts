import type { Column } from '@tidegate/sql';
import type { OptionReader } from '../../../option.reader.js';
import type { FormatDefinition } from '../format.definition.js';
import { parquetDefinition } from '../parquet/parquet.definition.js';

/** What only a Delta table is read by. */
export interface DeltaOptions {
  /** Whether a stream passes over the commits that change or delete rows. Otherwise it fails at one. */
  skipChangeCommits: boolean;
  /** Once the log has been read: the columns of `schema`, in order, with the names that the files have for them and their fields. */
  physicalColumns: Column[] | undefined;
}

export function readDeltaOptions(reader: OptionReader): DeltaOptions {
  return { skipChangeCommits: reader.flag('skipChangeCommits') ?? false, physicalColumns: undefined };
}

export const deltaDefinition: FormatDefinition<{ format: 'parquet' }> = {
  ...parquetDefinition,
  title: 'Delta',
  names: ['delta'],
  extensions: [],
  ownOptions: ['skipChangeCommits'],
  ownColumns: { always: undefined },
  isTable: true,
};
