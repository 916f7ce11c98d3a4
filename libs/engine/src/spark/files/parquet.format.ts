import {
  type FilesData,
  groupAlike,
  matchColumns,
  neededParquetTypes,
  newParquetColumns,
  readAs,
  requireOverlap,
  type SourceFile,
  type TypedFiles,
} from '@tidegate/connectors';
import { required } from '@tidegate/core';
import {
  type Column,
  isStorable,
  lossTest,
  ntzAsTimestamp,
  offlineDialect,
  sparkCast,
  sparkName,
  type TypedSql,
} from '@tidegate/sql';
import { LOCATION, PLACE_IN_FILE, type SparkSession } from '../spark.session.js';
import { beyondSpark, type Fault, type Scan, type SparkFormat } from './format.js';

/** A column of a file. `written` is its type as Spark names it. */
type FileColumn = Column & { written: string };

const COLUMNS = new WeakMap<SourceFile, FileColumn[]>();

/** Files that have the same columns. */
interface ParquetGroup extends TypedFiles {
  files: SourceFile[];
  names: string[];
  /** The value of the column at this position, in a scan that has each row as `stored`. */
  valueAt(position: number): TypedSql;
}

const DIALECT = offlineDialect('spark');

/** Groups files by their columns. Each file is described by its own name, which also shows that the cluster sees it. */
async function groupByColumns(session: SparkSession, files: readonly SourceFile[]): Promise<ParquetGroup[]> {
  for (const file of files.filter((each) => !COLUMNS.has(each))) {
    if (file.compression) throw beyondSpark(file, 'is gzipped Parquet');
    const view = await viewOf(session, [file]);
    COLUMNS.set(file, await session.describe(`SELECT * FROM ${view}`));
  }
  return groupAlike(files, (file) => COLUMNS.get(file) ?? []).map(({ key: own, files: alike }) => {
    const valueAt = (position: number) =>
      typedValueOf(required(own[position], 'a column'), required(alike[0], 'a file'));
    return {
      files: alike,
      names: own.map(({ name }) => name),
      valueAt,
      typeAt: (position) => valueAt(position).type,
      async losesValues(position, as) {
        const from = `(SELECT struct(*) AS stored FROM ${await viewOf(session, alike)})`;
        const rows = await session.rows(
          ['1'],
          `FROM ${from} WHERE ${lossTest(valueAt(position), as, DIALECT) ?? 'false'} LIMIT 1`,
        );
        return rows.length > 0;
      },
    };
  });
}

function viewOf(session: SparkSession, files: readonly SourceFile[]): Promise<string> {
  const paths = files.map(({ listed }) => listed.realPath);
  return session.view('parquet', paths);
}

/** A column's value, with every time a `timestamp`, as on DuckDB. Throws for a type that Tidegate doesn't have. */
function typedValueOf({ name, type, written }: FileColumn, file: SourceFile): TypedSql {
  if (type.kind === 'unknown' || !isStorable(type))
    throw beyondSpark(file, `has the column "${name}", of the type ${written}`);
  return { sql: sparkCast(`stored.${sparkName(name)}`, ntzAsTimestamp(type)), type: ntzAsTimestamp(type) };
}

async function hasNoRows(session: SparkSession, file: SourceFile): Promise<boolean> {
  const view = await viewOf(session, [file]);
  const rows = await session.rows(['1'], `FROM ${view} LIMIT 1`);
  return rows.length === 0;
}

async function scanOf(session: SparkSession, group: ParquetGroup, { source, columns }: FilesData): Promise<Scan> {
  const { files, names } = group;
  requireOverlap(files, names, columns);
  const matched = matchColumns(names, columns);
  const rescues = source.evolution !== 'none' && Boolean(source.rescuedDataColumn);
  const faults: Fault[] = [];
  const refuseRescue = (name: string, when: string) => {
    if (rescues) faults.push({ when, reason: `has values in "${name}", which would have to be rescued` });
  };
  for (const name of names.filter((_, index) => !matched[index]))
    refuseRescue(name, `stored.${sparkName(name)} IS NOT NULL`);

  const values = columns.map((wanted) => {
    const position = matched.indexOf(wanted);
    if (position < 0) return sparkCast('NULL', wanted.type);
    const reading = readAs(group.valueAt(position), wanted, required(files[0], 'a file'), DIALECT);
    if (reading.isLossy) faults.push({ when: reading.isLossy, reason: reading.lossReason });
    if (reading.hasExtraField) refuseRescue(wanted.name, reading.hasExtraField);
    return reading.value;
  });
  const view = await viewOf(session, files);
  const from = `(SELECT struct(*) AS stored, ${LOCATION} AS location, ${PLACE_IN_FILE} FROM ${view})`;
  return { files, from, values, faults, rescuedValues: [], isRow: 'true', isEmpty: (file) => hasNoRows(session, file) };
}

export const sparkParquet: SparkFormat = {
  survey: (session) => ({
    names: ({ files }) => groupByColumns(session, files),
    newColumns: async ({ files, columns }) => newParquetColumns(await groupByColumns(session, files), columns),
    neededTypes: async ({ files, columns }) => neededParquetTypes(await groupByColumns(session, files), columns),
  }),

  async scans(session, data) {
    const scans: Scan[] = [];
    for (const group of await groupByColumns(session, data.files)) scans.push(await scanOf(session, group, data));
    return scans;
  },
};
