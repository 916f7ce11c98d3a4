import {
  type FilesData,
  type FileSource,
  isDeclared,
  listsOf,
  matchColumns,
  type SourceFile,
} from '@tidegate/connectors';
import {
  arrayOf,
  BIGINT,
  BOOLEAN,
  type Column,
  type DataType,
  DOUBLE,
  findColumn,
  isNested,
  isNumeric,
  sameType,
  STRING,
} from '@tidegate/sql';
import type { DuckDbSession } from '../duckdb.session.js';
import { FieldSets, inList } from './field.sets.js';
import { requireWithinLimits, unlessTooDeep } from './json.limits.js';
import { objectScan, partsScan, unionOf } from './json.scan.js';
import { jsonReader } from './json.values.js';

const SCALAR_TYPES: Readonly<Record<string, DataType>> = { UBIGINT: BIGINT, BIGINT, HUGEINT: BIGINT, DOUBLE, BOOLEAN };

/** The columns that JSON files have and `data.columns` lacks, with types that fit every row. */
export async function newJsonColumns(session: DuckDbSession, data: FilesData): Promise<Column[]> {
  const { source, columns: known } = data;
  const knownNames = new Set(known.map(({ name }) => name.toLowerCase()));
  const found = fieldsOf(await structureOf(session, data)).filter(({ name }) => !knownNames.has(name.toLowerCase()));
  const hints = matchColumns(
    found.map(({ name }) => name),
    source.schemaHints,
  );
  // The caller puts a hint's type in, so what such a column holds doesn't matter here.
  const columns = found.map(({ name, type }, index) => ({
    name,
    type: source.inferColumnTypes && !hints[index] ? type : STRING,
  }));
  if (columns.length === 0) return columns;
  await requireWithinLimits(session, data, columns);
  return source.inferColumnTypes ? withExactNumbers(session, data, columns) : columns;
}

/**
 * The known columns with nested values for which the files have new fields or, where text widens, fractions in the place of
 * whole numbers. A key that can only be rescued needs no looking for.
 */
export async function neededJsonTypes(session: DuckDbSession, data: FilesData): Promise<Map<Column, DataType>> {
  const { source } = data;
  const heedsNewFields = (column: Column) =>
    source.evolution === 'failOnNewColumns' || (source.evolution === 'addNewColumns' && !isDeclared(source, column));
  const nested = data.columns.filter((column) => isNested(column.type) && heedsNewFields(column));
  const needed = new Map<Column, DataType>();
  if (nested.length === 0) return needed;

  const found = fieldsOf(await structureOf(session, { ...data, source: { ...source, inferColumnTypes: true } }));
  const typeFor = (column: Column, all: readonly Column[]) =>
    grownType(column.type, all.find(({ name }) => name === column.name)?.type, source);
  const outgrown = nested.filter((column) => !sameType(column.type, typeFor(column, found)));
  if (outgrown.length === 0) return needed;

  const grown = outgrown.map((column) => ({ name: column.name, type: typeFor(column, found) }));
  await requireWithinLimits(
    session,
    { ...data, columns: data.columns.filter((each) => !outgrown.includes(each)) },
    grown,
  );
  const exact = await withExactNumbers(session, data, grown);
  for (const column of outgrown) {
    const type = typeFor(column, exact);
    if (!sameType(column.type, type)) needed.set(column, type);
  }
  return needed;
}

/** A known type, with the fields that only `found` has. Where the two differ in any other way, values are rescued. */
function grownType(known: DataType, found: DataType | undefined, source: FileSource): DataType {
  if (known.kind === 'array' && found?.kind === 'array')
    return arrayOf(grownType(known.element, found.element, source));
  if (known.kind === 'struct' && found?.kind === 'struct') {
    const fields = known.fields.map(({ name, type }) => ({
      name,
      type: grownType(type, findColumn(found.fields, name)?.type, source),
    }));
    return { kind: 'struct', fields: [...fields, ...found.fields.filter(({ name }) => !findColumn(fields, name))] };
  }
  return source.widensText && known.kind === 'bigint' && found?.kind === 'double' ? found : known;
}

async function withExactNumbers(session: DuckDbSession, data: FilesData, columns: Column[]): Promise<Column[]> {
  let exact = columns;
  for (const files of listsOf(data.files)) exact = await keepLongNumbers(session, { ...data, files }, exact);
  return exact;
}

/** By a list of files, its structure with types. A discovery asks for that once for new columns, and once for new fields. */
const STRUCTURES = new WeakMap<readonly SourceFile[], unknown>();

/** DuckDB's description of all the rows together. */
async function structureOf(session: DuckDbSession, data: FilesData): Promise<unknown> {
  if (!data.source.inferColumnTypes) return readStructure(session, data);
  if (!STRUCTURES.has(data.files)) STRUCTURES.set(data.files, await readStructure(session, data));
  return STRUCTURES.get(data.files);
}

async function readStructure(session: DuckDbSession, { files: all, source }: FilesData): Promise<unknown> {
  const keysOnly = `'{' || array_to_string(list_transform(json_keys(json), lambda key: to_json(key) || ':0'), ',') || '}'`;
  const rowsOf = (files: SourceFile[], isArray: boolean) =>
    `SELECT ${source.inferColumnTypes ? unlessTooDeep(files) : keysOnly} AS json FROM ${objectScan(files, isArray)}`;
  // The aggregate holds all its input at once, so it gets only the first row of each shape.
  const firstOfEachShape = (rows: string) => `SELECT arg_min(json, place) AS json, min(place) AS first_place
    FROM (SELECT json, row_number() OVER () AS place FROM ${rows}) GROUP BY md5_number(json_structure(json))`;
  const byList = listsOf(all).map((list) => `${firstOfEachShape(unionOf(list, rowsOf))} ORDER BY first_place`);
  if (byList.length === 0) return null;

  const shapes = firstOfEachShape(await session.stage(byList));
  const [structure] = await session.firstRow(
    `SELECT json_structure('[' || string_agg(json, ',' ORDER BY first_place) || ']') -> 0 FROM (${shapes})`,
  );
  return typeof structure === 'string' ? JSON.parse(structure) : null;
}

/** The type for DuckDB's description of a structure. A value whose kind varies is kept as its text. */
function typeOf(structure: unknown): DataType {
  if (typeof structure === 'string') return SCALAR_TYPES[structure] ?? STRING;
  if (Array.isArray(structure)) return arrayOf(typeOf(structure[0]));
  const fields = fieldsOf(structure);
  return fields.length > 0 ? { kind: 'struct', fields } : STRING;
}

/** The fields in DuckDB's description of an object. Of keys that differ only in case, the first makes the column, and the others are rescued. */
function fieldsOf(structure: unknown): Column[] {
  const entries = typeof structure === 'object' && structure !== null ? Object.entries(structure) : [];
  const fields = new Map<string, Column>();
  for (const [name, inner] of entries) {
    if (name !== '' && !fields.has(name.toLowerCase())) fields.set(name.toLowerCase(), { name, type: typeOf(inner) });
  }
  return [...fields.values()];
}

/** Makes text of the numbers in each column that has one with more digits than its type can hold, such as a long id. */
async function keepLongNumbers(
  session: DuckDbSession,
  { source, files: all }: FilesData,
  columns: Column[],
): Promise<Column[]> {
  const hasLongNumber = "regexp_matches(json, '\\d[\\d.]{15}')";
  const anyLong = unionOf(
    all,
    (files, isArray) => `SELECT true FROM ${objectScan(files, isArray)} WHERE ${hasLongNumber}`,
  );
  if ((await session.firstRow(`SELECT * FROM ${anyLong} LIMIT 1`)).length === 0) return columns;

  const sets = new FieldSets(columns.map(({ type }) => jsonReader(type, source, false)));
  const rows = unionOf(
    all,
    (files, isArray) => `SELECT parts FROM ${partsScan(files, isArray, columns, hasLongNumber)}`,
  );
  const result = await session.read(
    `SELECT DISTINCT unnest(${sets.rescuedPositions('results')}) FROM (SELECT ${sets.read(inList('parts'))} AS results FROM ${rows})`,
  );
  const positions = new Set(result.getRows().map(([position]) => Number(position)));
  return columns.map(({ name, type }, index) => ({
    name,
    type: positions.has(index + 1) ? numbersAsText(type) : type,
  }));
}

function numbersAsText(type: DataType): DataType {
  if (type.kind === 'array') return arrayOf(numbersAsText(type.element));
  if (type.kind !== 'struct') return isNumeric(type) ? STRING : type;
  return { ...type, fields: type.fields.map((field) => ({ ...field, type: numbersAsText(field.type) })) };
}
