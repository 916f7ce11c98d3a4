import { arrayOf, BOOLEAN, type DataType, findRepeated, INT, STRING, typeName } from '../data-type.js';
import { invalidSql, unsupported } from '../sql.errors.js';
import { cast } from '../translation/cast.js';
import { once, quoteName, raise, typed } from '../translation/duckdb.text.js';
import { type Call, type FunctionTable, generic } from '../translation/spark.function.js';
import { unify } from '../translation/type.coercion.js';
import type { Result, Value } from '../translation/value.js';

function elementType(call: Call): DataType {
  const { type, label, at } = call.arg(0);
  if (type.kind === 'array') return type.element;
  if (type.kind === 'map') throw unsupported(at, `"${call.name}" on a map`);
  throw invalidSql(at, `"${call.name}" takes an array, but ${label} is ${typeName(type)}.`);
}

function struct(call: Call, members: { name: string; value: Value }[]): Result {
  const repeated = findRepeated(members);
  if (repeated) throw unsupported(call.at, `A struct with two fields named "${repeated.name}"`, 'Rename one.');
  return {
    type: { kind: 'struct', fields: members.map(({ name, value }) => ({ name, type: value.type })) },
    sql: `struct_pack(${members.map(({ name, value }) => `${quoteName(name)} := ${value.sql}`).join(', ')})`,
  };
}

export const COLLECTION_FUNCTIONS: FunctionTable = {
  array: generic([0, Infinity], (call) => {
    const { type, sql } = unify(call.args, call.at, 'array');
    return { type: arrayOf(type), sql: typed(`[${sql.join(', ')}]`, arrayOf(type)) };
  }),
  '[]': generic([2, 2], (call) => {
    const message = `${call.arg(0).label} has no element at the index {}. Indexes start at 0.`;
    return {
      type: elementType(call),
      sql: once(
        [call.arg(0).sql, call.as(1, INT)],
        (list, index) => `CASE WHEN ${list} IS NOT NULL AND (${index} < 0 OR ${index} >= len(${list}))
          THEN ${raise('invalid_value', message, index)} ELSE list_extract(${list}, ${index} + 1) END`,
      ),
    };
  }),
  'size, array_size, cardinality': generic([1, 1], (call) => {
    elementType(call);
    return { type: INT, sql: typed(`len(${call.arg(0).sql})`, INT) };
  }),
  array_contains: generic([2, 2], (call) => {
    if (call.arg(1).type.kind === 'void') throw invalidSql(call.at, "array_contains can't look for NULL.");
    const { type } = unify([{ ...call.arg(0), type: elementType(call) }, call.arg(1)], call.at, call.name);
    const sql = once(
      [cast(call.arg(0), arrayOf(type)), cast(call.arg(1), type)],
      (list, wanted) => `CASE WHEN list_contains(${list}, ${wanted}) THEN true
        WHEN ${wanted} IS NOT NULL AND list_count(${list}) = len(${list}) THEN false END`,
    );
    return { type: BOOLEAN, sql };
  }),
  array_join: generic([2, 2], (call) => {
    elementType(call);
    const sql = once(
      [cast(call.arg(0), arrayOf(STRING)), call.as(1, STRING)],
      (list, separator) => `CASE WHEN ${list} IS NOT NULL THEN concat_ws(${separator}, ${list}) END`,
    );
    return { type: STRING, sql };
  }),
  named_struct: generic([2, Infinity], (call) => {
    if (call.args.length % 2 > 0) throw invalidSql(call.at, 'named_struct takes names and values in pairs.');
    const values = call.args.filter((_, index) => index % 2 === 1);
    return struct(
      call,
      values.map((value, index) => ({ name: call.constant(index * 2), value })),
    );
  }),
};
