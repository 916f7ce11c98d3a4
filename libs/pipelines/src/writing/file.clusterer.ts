import type { Dataset } from '@tidegate/definitions';
import { type DataFile, dataOfFiles, type TableData } from '@tidegate/lake';
import { type Column, findColumn, isNested, TRACE } from '@tidegate/sql';
import { locate } from '@tidegate/storage';
import { asInput, namesOf, queryAsInput, queryOver, quoted } from '../reading/data.query.js';
import { type QueryTools, writeToScratch } from '../reading/key.set.js';
import { writeRows } from './rows.writer.js';

/** How a table's rows are to be spread over its files, so that a filter on these columns can skip most files. */
export interface Clustering {
  columns: readonly string[];
  rowsPerFile: number;
}

/** A change to one key rewrites the file that has it, so the files of AUTO CDC are small. */
const CDC_ROWS_PER_FILE = 250_000;
const CLUSTERED_ROWS_PER_FILE = 1_000_000;

const ROW = '_tidegate_row';

/** Undefined for a table whose files simply hold its batches, in their order. */
export function clusteringOf({ clusterBy, cdc }: Dataset, columns: readonly Column[]): Clustering | undefined {
  const sortable = (names: readonly string[]) =>
    names
      .flatMap((name) => findColumn(columns, name) ?? [])
      .filter(({ type }) => !isNested(type))
      .map(({ name }) => name);
  const asked = sortable(clusterBy.map(({ name }) => name));
  const chosen = asked.length > 0 ? asked : sortable(cdc?.keys ?? []);
  if (chosen.length === 0) return undefined;
  return { columns: chosen, rowsPerFile: cdc ? CDC_ROWS_PER_FILE : CLUSTERED_ROWS_PER_FILE };
}

/** Sorts rows by the clustering's columns, and writes them into `folder` as files of about equal size. */
export async function writeClustered(
  tools: QueryTools,
  rows: TableData,
  { columns: keys, rowsPerFile }: Clustering,
  folder: string,
): Promise<DataFile[]> {
  const { columns } = rows;
  const how = { traced: rows.groups.some(({ traced }) => traced) };
  const trace = how.traced ? `, ${TRACE.name}` : '';
  const numbering = `SELECT *, bigint(row_number() OVER (ORDER BY ${keys.map(quoted).join(', ')})) AS ${ROW}${trace} FROM t ORDER BY ${ROW}`;
  const numbered = queryAsInput(queryOver(numbering, { t: asInput(rows) }, how));
  const sorted = asInput(dataOfFiles(numbered.columns, await writeToScratch(tools, numbered)));

  const size = Math.ceil(rows.rows / Math.ceil(rows.rows / rowsPerFile));
  const files: DataFile[] = [];
  for (let done = 0; done < rows.rows; done += size) {
    const piece = queryOver(
      `SELECT ${namesOf(columns)}${trace} FROM t WHERE ${ROW} > ${done} AND ${ROW} <= ${done + size}`,
      { t: sorted },
      how,
    );
    const path = locate(folder, `${files.length}.parquet`);
    files.push(...(await writeRows(tools.engine, piece, { columns, path }, tools.options)));
  }
  return files;
}
