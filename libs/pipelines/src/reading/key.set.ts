import { applyKey, columnNamed, type InputKey } from '@tidegate/definitions';
import type { BatchEngine, InputData, QueryData, Read } from '@tidegate/engine';
import { type DataFile, dataOfFiles, type FileWithStatistics, rowsIn, type TableData } from '@tidegate/lake';
import { writeRows } from '../writing/rows.writer.js';
import { asInput, queryAsInput, queryOver, unionOf, withColumns } from './data.query.js';
import { hasKeyRange, keyRangesOf, nullsIn } from './file.ranges.js';
import type { LoadOptions } from './input.loader.js';

/** The column in which rows carry their key while they are looked up. */
const KEY = '_tidegate_key';

/**
 * The files whose range has a key in it, or that have no range. Keys and the files' lower bounds are sorted together, so
 * that each file finds the least key that is not below it, without a comparison of every file with every key.
 */
const FILES_WITH_KEYS = `
  SELECT position FROM (
    SELECT *, min(key) OVER (ORDER BY low DESC) AS next_key FROM (
      SELECT position, low, high, NULL AS key FROM bounds UNION ALL SELECT NULL, key, NULL, key FROM keys))
  WHERE position IS NOT NULL AND (next_key <= high OR low IS NULL OR high IS NULL)`;

/** What is needed to run Tidegate's own queries during a batch. */
export interface QueryTools {
  engine: BatchEngine;
  options: Pick<LoadOptions, 'signal' | 'parameters' | 'scratch'>;
}

/** Some rows, and how their key follows from them. */
export type KeyedRows = InputKey & { rows: InputData };

/** Runs a query into a file that lasts until the batch ends. */
export async function writeToScratch(
  { engine, options }: QueryTools,
  { read, columns }: QueryData,
): Promise<DataFile[]> {
  const path = await engine.newWorkPath(options.scratch);
  return writeRows(engine, read, { columns, path }, options);
}

/** Runs a query into a file that lasts until the batch ends, and gives that as a table. */
export async function storeRows(tools: QueryTools, read: Read): Promise<TableData> {
  const query = queryAsInput(read);
  return dataOfFiles(query.columns, await writeToScratch(tools, query));
}

/** Some values of a key, such as the days that have new rows. It finds the rows that have them, and the files that can. */
export class KeySet {
  private constructor(
    private readonly tools: QueryTools,
    /** A table with the one column `key`. */
    private readonly keys: InputData,
    readonly size: number,
    private readonly hasNull: boolean,
  ) {}

  /** The keys that these rows have. */
  static async of(sources: readonly KeyedRows[], tools: QueryTools): Promise<KeySet> {
    const keysOf = (source: KeyedRows) =>
      queryAsInput(queryOver(`SELECT ${KEY} AS key FROM t`, { t: withKey(source, tools) }));
    const distinct = queryAsInput(queryOver('SELECT DISTINCT key FROM t', { t: unionOf(sources.map(keysOf)) }));
    const files = await writeToScratch(tools, distinct);
    const hasNull = files.some(({ null_counts }) => null_counts.key !== 0);
    return new KeySet(tools, asInput(dataOfFiles(distinct.columns, files)), rowsIn(files), hasNull);
  }

  /** The rows that have one of the keys. */
  among(source: KeyedRows): QueryData {
    return this.joined(source, 'SEMI');
  }

  /** The rows that have none of the keys. */
  outside(source: KeyedRows): QueryData {
    return this.joined(source, 'ANTI');
  }

  /** Leaves out the files whose statistics show that no row in them has one of the keys. */
  async filesThatMayHave<File extends FileWithStatistics>(files: readonly File[], key: InputKey): Promise<File[]> {
    if (this.size === 0 || files.length === 0) return [];
    if (!hasKeyRange(key)) return [...files];

    const { engine, options } = this.tools;
    const bounds = keyRangesOf(files, key, options.parameters);
    const { rows } = await engine.query(queryOver(FILES_WITH_KEYS, { bounds, keys: this.keys }), files.length, options);

    const inRange = new Set(rows.flat());
    return files.filter((file, position) => {
      const nulls = nullsIn(file, key.column);
      if (this.hasNull && nulls !== 0) return true;
      return nulls !== file.rows && inRange.has(position);
    });
  }

  private joined(source: KeyedRows, type: 'SEMI' | 'ANTI'): QueryData {
    // Only for a plain equality does the engine skip the parts of a file that are outside the keys' range.
    const equals = this.hasNull ? '<=>' : '=';
    const sql = `SELECT t.* EXCEPT (${KEY}) FROM t LEFT ${type} JOIN keys ON t.${KEY} ${equals} keys.key`;
    return queryAsInput(queryOver(sql, { t: withKey(source, this.tools), keys: this.keys }));
  }
}

function withKey({ rows, column, key }: KeyedRows, { options }: QueryTools): QueryData {
  return withColumns(rows, { [KEY]: applyKey(key, columnNamed(column.name, key.at)) }, options.parameters);
}
