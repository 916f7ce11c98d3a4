import { connectorOf, type Shape } from '@tidegate/connectors';
import type { Sql } from '@tidegate/database';
import {
  columnOriginsOf,
  type Dataset,
  type Input,
  isOutside,
  quarantineShape,
  SYSTEM_TABLES,
  tablesRead,
} from '@tidegate/definitions';
import { type TableVersion, versionsNumbered } from '@tidegate/lake';
import { type Checkpoint, readCheckpoints, readKey } from '@tidegate/pipelines';

/** One column of a table, with the columns whose values go into it. */
export interface ColumnLineage {
  column: string;
  /** `source` is a table's full name, or the name of a source outside the lake. */
  from: { source: string; column: string; is_copy: boolean }[];
}

/** Where each column of a version comes from, by this dataset's SQL and the columns that its inputs had. */
export async function columnLineageOf(sql: Sql, dataset: Dataset, version: TableVersion): Promise<ColumnLineage[]> {
  const checkpoint = (await readCheckpoints(sql, [dataset.table])).get(dataset.table);
  const read = new Map<string, TableVersion | undefined>();
  for (const table of tablesRead(dataset)) {
    const number = version.built_from[table];
    if (number !== undefined) read.set(table, (await versionsNumbered(sql, table, [number]))[0]);
  }
  const origins = columnOriginsOf(dataset, (input) => shapeOf(input, read, checkpoint));
  return version.columns.map(({ name }) => ({
    column: name,
    from: (origins.get(name.toLowerCase()) ?? []).map(({ source, column, isCopy }) => ({
      source,
      column,
      is_copy: isCopy,
    })),
  }));
}

function shapeOf(
  input: Input,
  read: ReadonlyMap<string, TableVersion | undefined>,
  checkpoint: Checkpoint | undefined,
): Shape {
  if (isOutside(input)) {
    const declared = connectorOf(input).declaredShape(input.source);
    const columns = declared.open ? checkpoint?.source_columns?.[readKey(input)] : undefined;
    return columns ? { ...declared, columns, open: false } : declared;
  }
  if (input.kind === 'system') return { columns: SYSTEM_TABLES[input.name].columns, open: false };
  const version = read.get(input.table);
  if (!version) return { columns: [], open: true };
  const { columns, change_columns } = version;
  return input.quarantine ? { ...quarantineShape(change_columns ?? columns), open: false } : { columns, open: false };
}
