import { createHash } from 'node:crypto';
import { type DataType, MAX_PRECISION } from '../data-type.js';
import { countsMonths } from '../interval.js';

/** All of a user's text reaches DuckDB through this function or `quoteName`. */
export function quoteText(text: string): string {
  const pieces = text.split('\0').map((piece) => `'${piece.replaceAll("'", "''")}'`);
  return pieces.length > 1 ? `(${pieces.join(' || chr(0) || ')})` : pieces.join('');
}

export function quoteName(name: string): string {
  return `"${name.replaceAll('"', '""').replaceAll('\0', '\uFFFD')}"`;
}

/** The DuckDB variable that a parameter's value is bound to. Its name is in hex, since DuckDB's names ignore case. */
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
  timestamp_ntz: 'TIMESTAMP',
  calendar_interval: 'STRUCT(months INTEGER, days INTEGER, micros BIGINT)',
  variant: 'VARCHAR',
  void: 'INTEGER',
  unknown: 'VARCHAR',
};

/** DuckDB's name for a type. Queries compute with zoneless timestamps that mean UTC, which are far faster. Files hold zoned ones. */
export function duckdbType(type: DataType, timestamp: 'TIMESTAMP' | 'TIMESTAMPTZ' = 'TIMESTAMP'): string {
  const inner = (part: DataType) => duckdbType(part, timestamp);
  switch (type.kind) {
    case 'timestamp':
      return timestamp;
    case 'interval':
      return countsMonths(type) ? 'INTEGER' : 'BIGINT';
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
export const duckdbCast = (sql: string, type: DataType) => `CAST(${sql} AS ${duckdbType(type)})`;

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

/** Whether this SQL, of either engine, draws a random value, and so gives another each time that it is repeated. */
export const isVolatile = (sql: string) =>
  /(?:random|uuid)\(\)|`(?:aes_encrypt|rand|random|randn|randstr|uniform|uuid|shuffle)`\(/.test(sql);

/**
 * Fills a template that may name an argument more than once. Where repeating it would draw a second random number, or
 * make nested calls grow exponentially, the arguments are evaluated once and handed to a lambda.
 */
export function once(args: readonly string[], template: (...args: string[]) => string): string {
  if (args.every(isCheap)) return template(...args);
  const marks = args.map((_, index) => `${lambdaName(args.join())}['a${index}_']`);
  const body = template(...marks);
  const namesEachOnce = marks.every((mark) => body.indexOf(mark) === body.lastIndexOf(mark));
  return namesEachOnce ? template(...args) : evaluatedFirst(args, template);
}

/** Like `once`, but it always evaluates the arguments first, so that a TRY in the template catches none of their errors. */
export function evaluatedFirst(args: readonly string[], template: (...args: string[]) => string): string {
  const name = lambdaName(args.join());
  // In HAVING, DuckDB would take `name.a0_` for a column of a table.
  const fields = args.map((_, index) => `${name}['a${index}_']`);
  const packed = args.map((sql, index) => `a${index}_ := ${sql}`).join(', ');
  return `list_transform([struct_pack(${packed})], lambda ${name}: ${template(...fields)})[1]`;
}

/** SQL for a list with `body` in the place of each element. */
export function mapList(list: string, body: (element: string) => string): string {
  const name = lambdaName(list);
  return `list_transform(${list}, lambda ${name}: ${body(name)})`;
}

/** A name for a lambda's parameter. It is the same for the same input, since GROUP BY matches expressions by their text. */
function lambdaName(input: string): string {
  return `v${createHash('sha1').update(input).digest('hex').slice(0, 8)}`;
}

/** The variable that, where it is set, has the time in UTC which a query's clock functions give. */
export const FIXED_CLOCK_VARIABLE = 'fixed_clock';
