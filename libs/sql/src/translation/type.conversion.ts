import {
  type Column,
  type DataType,
  findColumn,
  isDatetime,
  isFloating,
  isIntegral,
  sameType,
  typeName,
} from '../data-type.js';
import type { SqlDialect } from './sql.dialect.js';
import type { TypedSql, Value } from './value.js';

// The SQL that gives a value the type which its column has grown to. Unlike a CAST, it matches fields by their names.

/** A double holds every whole number up to this one, 2^53, and only some of those beyond. */
const MAX_EXACT_WHOLE = 2n ** 53n;
const GREATEST: Partial<Record<DataType['kind'], bigint>> = { tinyint: 127n, smallint: 32_767n, int: 2_147_483_647n };

/** Why a value that `lossTest` finds can't be a double, as the end of a sentence. */
export const BEYOND_DOUBLE = `a whole number beyond ${MAX_EXACT_WHOLE}, which a double may round`;

/** SQL for a value as the type `to`. A field that the value lacks is NULL, and one that `to` lacks is left out. */
export function convertedTo(value: TypedSql, to: DataType, dialect: SqlDialect, depth = 0): string {
  const { sql, type: from } = value;
  if (sameType(from, to)) return sql;
  const eachOf = (array: string, element: DataType, wanted: DataType) => {
    const item = `w${depth}`;
    return dialect.mapArray(array, item, convertedTo({ sql: item, type: element }, wanted, dialect, depth + 1));
  };
  if (from.kind === 'array' && to.kind === 'array') return eachOf(sql, from.element, to.element);
  if (from.kind === 'map' && to.kind === 'map') {
    return dialect.map(
      eachOf(`map_keys(${sql})`, from.key, to.key),
      eachOf(`map_values(${sql})`, from.value, to.value),
    );
  }
  if (from.kind !== 'struct' || to.kind !== 'struct') return dialect.castThatFits(sql, to);

  const fields = to.fields.map(({ name, type }) => {
    const own = findColumn(from.fields, name);
    if (!own) return { name, sql: dialect.nullOf(type) };
    return { name, sql: convertedTo({ sql: dialect.field(value, own.name), type: own.type }, type, dialect, depth) };
  });
  return `CASE WHEN ${sql} IS NOT NULL THEN ${dialect.struct(fields)} END`;
}

/** SQL that tests whether `convertedTo` would change a number in this value. Undefined where it never could. */
export function lossTest(value: TypedSql, to: DataType, dialect: SqlDialect): string | undefined {
  return anyPart(value, to, dialect, ({ sql, type }, wanted) => {
    if (!wanted) return undefined;
    const greatest = GREATEST[wanted.kind];
    const isOutside = `${sql} NOT BETWEEN ${greatest ? -greatest - 1n : -MAX_EXACT_WHOLE} AND ${greatest ?? MAX_EXACT_WHOLE}`;
    if (isFloating(type) && isIntegral(wanted)) return `(${sql} % 1 <> 0 OR ${isOutside})`;
    return type.kind === 'bigint' && wanted.kind === 'double' ? isOutside : undefined;
  });
}

/** SQL that tests whether `convertedTo` would leave out a field that isn't NULL. Undefined where it never could. */
export function extraFieldTest(value: TypedSql, to: DataType, dialect: SqlDialect): string | undefined {
  return anyPart(value, to, dialect, ({ sql }, wanted) => (wanted ? undefined : `${sql} IS NOT NULL`));
}

/** Writes the test of a scalar that is to have the type `wanted`, or of a field that is not wanted at all. */
type PartTest = (part: TypedSql, wanted: DataType | undefined) => string | undefined;

/** SQL that is true where any part of a value passes its test. Undefined where no part has a test. */
function anyPart(
  value: TypedSql,
  to: DataType | undefined,
  dialect: SqlDialect,
  test: PartTest,
  depth = 0,
): string | undefined {
  const { sql, type: from } = value;
  const anyOf = (array: string, element: DataType, wanted: DataType) => {
    const item = `w${depth}`;
    const ofItem = anyPart({ sql: item, type: element }, wanted, dialect, test, depth + 1);
    return ofItem && `array_contains(${dialect.mapArray(array, item, ofItem)}, true)`;
  };
  let tests: (string | undefined)[];
  if (from.kind === 'array' && to?.kind === 'array') {
    tests = [anyOf(sql, from.element, to.element)];
  } else if (from.kind === 'map' && to?.kind === 'map') {
    tests = [anyOf(`map_keys(${sql})`, from.key, to.key), anyOf(`map_values(${sql})`, from.value, to.value)];
  } else if (from.kind === 'struct' && to?.kind === 'struct') {
    tests = from.fields.map(({ name, type }) =>
      anyPart({ sql: dialect.field(value, name), type }, findColumn(to.fields, name)?.type, dialect, test, depth),
    );
  } else {
    tests = [test(value, to)];
  }
  const written = tests.filter((each) => each !== undefined);
  return written.length > 0 ? `coalesce(${written.join(' OR ')}, false)` : undefined;
}

/** Whether a value can lose its end in a column of the type `to`: a fraction its decimals, or a time all but its date. */
export function canBeCut(from: DataType, to: DataType): boolean {
  if (to.kind === 'date') return isDatetime(from) && from.kind !== 'date';
  return isIntegral(to) && (isFloating(from) || (from.kind === 'decimal' && from.scale > 0));
}

/** SQL for a value in a declared column. It fails the query at a value that would be cut. */
export function uncutValue(value: Value, { name, type }: Column, dialect: SqlDialect): string {
  const stored = dialect.castToColumn(value, type);
  if (!canBeCut(value.type, type)) return stored;
  const message = `The column "${name}" is declared as ${typeName(type)}, and its source has widened to ${typeName(value.type)}, with a value that would be cut. Declare it as ${typeName(value.type)}, or CAST it.`;
  return `CASE WHEN ${dialect.castThatFits(stored, value.type)} <> ${value.sql} THEN ${dialect.failure(message)} ELSE ${stored} END`;
}

/** As `convertedTo`, for a column of a query. It fails the query at a value that would change. */
export function widenedValue(value: TypedSql, { name, type }: Column, dialect: SqlDialect): string {
  const converted = convertedTo(value, type, dialect);
  const isLossy = lossTest(value, type, dialect);
  if (!isLossy) return converted;
  const message = `The column "${name}" is ${typeName(type)}, and the query gives ${typeName(value.type)} with ${BEYOND_DOUBLE}. CAST it, if that is fine.`;
  return `CASE WHEN ${isLossy} THEN ${dialect.failure(message)} ELSE ${converted} END`;
}
