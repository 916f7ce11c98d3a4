import { suggest, TidegateError, type Place } from '@tidegate/core';
import { arrayOf, findColumn, typeName } from '../data-type.js';
import { sparkText } from '../spark/spark.text.js';
import { invalidSql } from '../sql.errors.js';
import { isSpark, type Dialect } from './dialect.js';
import { mapList, quoteText } from './duckdb.text.js';
import type { Result, Value } from './value.js';

/** A struct's field, a map's value, or that field of each element of an array. */
export function field(value: Value, name: string, at: Place, dialect: Dialect): Value {
  const { type } = value;
  const made = (result: Result): Value => ({
    sql: isSpark(dialect) ? `${value.sql}[${sparkText(name)}]` : result.sql,
    type: result.type,
    label: name,
    operands: [value],
    at,
  });
  if (type.kind === 'unknown') return made({ sql: 'NULL', type });
  if (type.kind === 'map' && type.key.kind === 'string')
    return made({ sql: `map_extract_value(${value.sql}, ${quoteText(name)})`, type: type.value });
  if (type.kind === 'array' && (type.element.kind === 'struct' || type.element.kind === 'unknown')) {
    const of = (sql: string) => field({ ...value, sql, type: type.element }, name, at, dialect);
    return made({ sql: mapList(value.sql, (item) => of(item).sql), type: arrayOf(of('').type) });
  }
  if (type.kind !== 'struct')
    throw invalidSql(at, `${value.label} is ${typeName(type)}, so it has no field "${name}".`);
  const found = findColumn(type.fields, name);
  if (!found) {
    const names = type.fields.map((each) => each.name);
    throw new TidegateError('unknown_column', `${value.label} has no field "${name}". ${suggest(name, names)}`, { at });
  }
  return made({ sql: `struct_extract(${value.sql}, ${quoteText(found.name)})`, type: found.type });
}
