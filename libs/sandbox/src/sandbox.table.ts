import type { TableInput } from '@tidegate/definitions';
import type { InputData } from '@tidegate/engine';
import { dataOfFiles, type StoredColumns, type TableData, withMoreRows } from '@tidegate/lake';
import { asInput } from '@tidegate/pipelines';

/** A table as a sandbox has it: files in scratch space, which no catalog knows. It never changes. A batch makes a new one. */
export interface SandboxTable extends StoredColumns {
  rows: TableData;
  quarantine: TableData;
  /** The rows that the rules have let through. For AUTO CDC they are the events, and otherwise the table's rows. */
  judged: TableData;
  /** All that a stream of the table has been given. For AUTO CDC it lacks the batches that changed earlier rows. */
  appended: TableData;
  /** How many batches have taken rows out, so that a stream of the table must take them out too. */
  removals: number;
  /** The columns that have only the time of the run, or a random value, and so differ from one run to the next. */
  stamps: string[];
}

/** A table that has just these rows. */
export function tableOf(rows: TableData): SandboxTable {
  const { columns } = rows;
  return {
    columns,
    change_columns: null,
    rows,
    quarantine: dataOfFiles(columns, []),
    judged: rows,
    appended: rows,
    removals: 0,
    stamps: [],
  };
}

/** Earlier rows, if there are any, and later ones, which can have more columns. */
export function followedBy(earlier: TableData | undefined, later: TableData): TableData {
  return earlier ? { ...withMoreRows(earlier, later), columns: later.columns } : later;
}

/** The rows that a stream gets from a table which it last read as `earlier`. A new stream gets all that the table has. */
export function rowsAppendedSince(earlier: SandboxTable | undefined, { rows, appended }: SandboxTable): TableData {
  if (!earlier) return rows;
  const groups = appended.groups.slice(earlier.appended.groups.length);
  return { ...appended, groups, rows: appended.rows - earlier.appended.rows };
}

/** All that an input of a query gets from a table: its rows, or those of its quarantine. */
export function wholeOf(table: SandboxTable, { quarantine }: TableInput): InputData {
  const data = quarantine ? table.quarantine : table.rows;
  const columns = data.columns.map((column) =>
    table.stamps.includes(column.name) ? { ...column, drift: 'stamp' } : column,
  );
  return asInput({ ...data, columns }, quarantine);
}
