import { createHash } from 'node:crypto';
import { MAX_ROW_BYTES } from '@tidegate/core';
import { MAX_PRECISION, type DataType } from '../data-type.js';

/** All of a user's text reaches DuckDB through this function or `quoteName`. */
export function quoteText(text: string): string {
  const pieces = text.split('\0').map((piece) => `'${piece.replaceAll("'", "''")}'`);
  return pieces.length > 1 ? `(${pieces.join(' || chr(0) || ')})` : pieces.join('');
}

export function quoteName(name: string): string {
  return `"${name.replaceAll('"', '""').replaceAll('\0', '\uFFFD')}"`;
}

/** Generated queries pass columns by position, so no name of a user's can collide with one of ours. */
export const positionalName = (index: number) => `c${index}`;

export const positionalNames = (count: number) =>
  Array.from({ length: count }, (_, index) => positionalName(index)).join(', ');

/** The DuckDB variable that a parameter's value is bound to. In hex, since DuckDB's names ignore case. */
export const parameterVariable = (name: string) => `p${Buffer.from(name).toString('hex')}`;

const DUCKDB_TYPES = {
  tinyint: 'TINYINT',
  smallint: 'SMALLINT',
  int: 'INTEGER',
  bigint: 'BIGINT',
  boolean: 'BOOLEAN',
  float: 'FLOAT',
  double: 'DOUBLE',
  string: 'VARCHAR',
  binary: 'BLOB',
  date: 'DATE',
  void: 'INTEGER',
  unknown: 'VARCHAR',
};

/** Queries compute with zoneless timestamps that mean UTC, which are far faster. Files hold zoned ones. */
export function duckdbType(type: DataType, timestamp: 'TIMESTAMP' | 'TIMESTAMPTZ' = 'TIMESTAMP'): string {
  const inner = (part: DataType) => duckdbType(part, timestamp);
  switch (type.kind) {
    case 'timestamp':
      return timestamp;
    case 'decimal':
      return `DECIMAL(${type.precision}, ${type.scale})`;
    case 'array':
      return `${inner(type.element)}[]`;
    case 'map':
      return `MAP(${inner(type.key)}, ${inner(type.value)})`;
    case 'struct':
      return `STRUCT(${type.fields.map((field) => `${quoteName(field.name)} ${inner(field.type)}`).join(', ')})`;
    default:
      return DUCKDB_TYPES[type.kind];
  }
}

/** DuckDB's own cast, for values that are known to fit. */
export const typed = (sql: string, type: DataType) => `CAST(${sql} AS ${duckdbType(type)})`;

/** DuckDB's own reading of text, or NULL. For a decimal it names `sql` twice. */
export function tryRead(sql: string, type: DataType): string {
  const direct = `TRY_CAST(${sql} AS ${duckdbType(type)})`;
  if (type.kind !== 'decimal') return direct;
  // DuckDB wants room for the digits before an exponent, so it wouldn't read 150e-2 as a DECIMAL(3, 2).
  const wide = `TRY_CAST(${sql} AS DECIMAL(${MAX_PRECISION}, ${type.scale}))`;
  return `coalesce(${direct}, TRY_CAST(${wide} AS ${duckdbType(type)}))`;
}

const CHEAP_LENGTH = 200;

const isCheap = (sql: string) => sql.length <= CHEAP_LENGTH && !isVolatile(sql);

export const isVolatile = (sql: string) =>
  /(?:random|uuid)\(\)|`(?:rand|random|randn|randstr|uniform|uuid|shuffle)`\(/.test(sql);

/**
 * Fills a template that may name an argument more than once. Where repeating it would draw a second random number, or
 * make nested calls grow exponentially, the arguments are evaluated once and handed to a lambda.
 */
export function once(args: readonly string[], template: (...args: string[]) => string): string {
  if (args.every(isCheap)) return template(...args);
  const name = lambdaName(args.join());
  const fields = args.map((_, index) => `${name}.a${index}_`);
  const body = template(...fields);
  if (fields.every((field) => body.indexOf(field) === body.lastIndexOf(field))) return template(...args);
  const packed = args.map((sql, index) => `a${index}_ := ${sql}`).join(', ');
  return `list_transform([struct_pack(${packed})], lambda ${name}: ${body})[1]`;
}

export function mapList(list: string, body: (element: string) => string): string {
  const name = lambdaName(list);
  return `list_transform(${list}, lambda ${name}: ${body(name)})`;
}

/** The same for the same input, since GROUP BY matches expressions by their text. */
function lambdaName(input: string): string {
  return `v${createHash('sha1').update(input).digest('hex').slice(0, 8)}`;
}

const MARK = '\x1f';

/** SQL that fails the query in the user's terms. `{}` in the message stands for the value, which is SQL. */
export function raise(code: string, message: string, value = "''"): string {
  return `error(${quoteText([MARK, code, MARK, message, MARK].join(''))} || left(CAST(${value} AS VARCHAR), 200))`;
}

/** For an argument that decides the `length` of a function's result. DuckDB's memory limit doesn't count that, so a slip could end the process. */
export function unlessHuge(value: string, length = value): string {
  const message = `A function would make a value of over ${MAX_ROW_BYTES.toLocaleString('en-US')} characters or elements. Check its arguments.`;
  return `CASE WHEN ${length} > ${MAX_ROW_BYTES} THEN ${raise('too_large', message)} ELSE ${value} END`;
}

/** Takes apart the text of an error that `raise` made. */
export function readRaised(text: string): { code: string; message: string; value: string } | undefined {
  const [before, code, message, ...value] = text.split(MARK);
  return before !== '' || code === undefined || message === undefined
    ? undefined
    : { code, message, value: value.join(MARK) };
}
