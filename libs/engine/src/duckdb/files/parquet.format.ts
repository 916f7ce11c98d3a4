import { type DuckDBType, DuckDBTypeId } from '@duckdb/node-api';
import type { SourceFile } from '@tidegate/connectors';
import {
  type FilesData,
  groupAlike,
  isDeclared,
  listsOf,
  matchColumns,
  neededParquetTypes,
  newParquetColumns,
  readAs,
  requireOverlap,
  type TypedFiles,
} from '@tidegate/connectors';
import { required, TidegateError } from '@tidegate/core';
import {
  duckdbCast,
  duckdbType,
  findColumn,
  lossTest,
  offlineDialect,
  quoteName,
  quoteText,
  raise,
  type TypedSql,
} from '@tidegate/sql';
import type { DuckDbSession } from '../duckdb.session.js';
import { sparkTypeOf } from '../spark.type.js';
import { byFile, NO_PARTITIONS, pathList } from '../table.files.js';
import { type FileGroup, type Format, rescuedValuesOf } from './format.js';
import { refuseLongDecimals } from './parquet.decimals.js';

/** A column of a file. Its type is worked out only where the table needs it. */
interface FileColumn {
  name: string;
  type: DuckDBType;
}

/** Files that have the same columns. */
interface ParquetGroup extends TypedFiles {
  files: SourceFile[];
  names: string[];
  own: FileColumn[];
  /** The value of the column at this position, with Spark's type. Undefined for a column of only NULLs. */
  valueAt(position: number): TypedSql | undefined;
}

const DIALECT = offlineDialect();

/** Each file's columns. A batch asks for them several times, and each time would cost a look at the file. */
const COLUMNS = new WeakMap<SourceFile, FileColumn[]>();

const scan = (files: readonly SourceFile[]) =>
  `read_parquet(${pathList(files.map(({ readPath }) => readPath))}, ${NO_PARTITIONS})`;

function typedValueOf(column: FileColumn, file: SourceFile): TypedSql | undefined {
  if (column.type.typeId === DuckDBTypeId.SQLNULL) return undefined;
  const refuse = (found: string) =>
    new TidegateError(
      'unreadable_file',
      `Can't read ${file.path}: its column "${column.name}" is ${found}, which is not supported. Give a schema without it.`,
    );
  const type = sparkTypeOf(column.type, refuse);
  const name = quoteName(column.name);
  // DuckDB casts a zoned time in nanoseconds only to a zoned time.
  const hasZonedNanos = String(column.type).includes('TIMESTAMPTZ_NS');
  return { sql: duckdbCast(hasZonedNanos ? `CAST(${name} AS ${duckdbType(type, 'TIMESTAMPTZ')})` : name, type), type };
}

async function groupByColumns(session: DuckDbSession, all: readonly SourceFile[]): Promise<ParquetGroup[]> {
  for (const file of all.filter((each) => !COLUMNS.has(each))) {
    const result = await session.read(`SELECT * FROM ${scan([file])} LIMIT 0`);
    COLUMNS.set(
      file,
      result.columnNames().map((name, index) => ({ name, type: result.columnType(index) })),
    );
  }
  const columnsOf = (file: SourceFile) => required(COLUMNS.get(file), 'the columns of a file');
  // A column named `file_index` would hide DuckDB's own. So such a file is scanned alone, which needs no index.
  const keyOf = (file: SourceFile) => {
    const own = columnsOf(file);
    return [own.map(({ name, type }) => [name, String(type)]), findColumn(own, 'file_index') && file.path];
  };
  return groupAlike(all, keyOf).map(({ files }) => {
    const file = required(files[0], 'a file');
    const own = columnsOf(file);
    const valueAt = (position: number) => typedValueOf(required(own[position], 'a column'), file);
    return {
      files,
      own,
      names: own.map(({ name }) => name),
      valueAt,
      typeAt: (position) => valueAt(position)?.type,
      losesValues: (position, as) =>
        hasRowWhere(session, files, lossTest(required(valueAt(position), 'a value'), as, DIALECT)),
    };
  });
}

async function hasRowWhere(session: DuckDbSession, all: readonly SourceFile[], test = 'false'): Promise<boolean> {
  for (const files of listsOf(all)) {
    if ((await session.firstRow(`SELECT true FROM ${scan(files)} WHERE ${test} LIMIT 1`)).length > 0) return true;
  }
  return false;
}

/** The SQL that reads one group's files. */
async function readGroup(
  session: DuckDbSession,
  group: ParquetGroup,
  { columns, source }: FilesData,
): Promise<FileGroup> {
  const { files, own, names } = group;
  requireOverlap(files, names, columns);
  const matched = matchColumns(names, columns);
  const rescues = source.evolution !== 'none' && source.rescuedDataColumn !== undefined;
  const rescued = (name: string, when: string) => ({ name, when, json: `to_json(${quoteName(name)})` });
  const rescuedValues = names
    .filter((_, position) => !matched[position])
    .map((name) => rescued(name, `${quoteName(name)} IS NOT NULL`));

  const values = columns.map((wanted) => {
    const position = matched.indexOf(wanted);
    const value = position < 0 ? undefined : group.valueAt(position);
    if (!value) return duckdbCast('NULL', wanted.type);
    const reading = readAs(value, wanted, required(files[0], 'a file'), DIALECT);
    if (reading.hasExtraField) rescuedValues.push(rescued(required(names[position], 'a name'), reading.hasExtraField));
    if (!reading.isLossy) return reading.value;
    const message = `Can't read {}: it ${reading.lossReason}. Mend the file, or change the schema and refresh in full.`;
    const refusal = raise('unreadable_file', message, byFile(files.map(({ path }) => quoteText(path))));
    return `CASE WHEN ${reading.isLossy} THEN ${refusal} ELSE ${reading.value} END`;
  });

  const undeclaredDoubles = own.filter(({ type }, index) => {
    if (!String(type).includes('DOUBLE')) return false;
    const wanted = matched[index];
    return wanted ? !isDeclared(source, wanted) : rescues;
  });
  await refuseLongDecimals(
    session,
    files,
    undeclaredDoubles.map(({ name }) => name),
  );
  return { files, from: scan(files), values, rescuedValues: rescuedValuesOf(rescues ? rescuedValues : []) };
}

export const parquetFormat: Format = {
  names: (session, { files }) => groupByColumns(session, files),

  async newColumns(session, { files, columns }) {
    return { columns: await newParquetColumns(await groupByColumns(session, files), columns), isOdd: false };
  },

  async neededTypes(session, { files, columns }) {
    return neededParquetTypes(await groupByColumns(session, files), columns);
  },

  texts: () => [],

  async read(session, data) {
    const groups: FileGroup[] = [];
    for (const group of await groupByColumns(session, data.files)) groups.push(await readGroup(session, group, data));
    return groups;
  },

  trial: () => undefined,
};
