import type { Place } from '@tidegate/core';
import { containsKind, type DataType, TIMESTAMP, UNKNOWN } from '../data-type.js';
import { cast } from '../duckdb/cast.js';
import { isVolatile } from '../duckdb/duckdb.text.js';
import { countsMonths, DAYS, FIELD_SIZES } from '../interval.js';
import { notOnSpark, unlessUnsupported } from '../sql.errors.js';
import type { ExpressionOf, FrameOffset } from '../syntax/ast.js';
import { positionalNames } from '../translation/column.names.js';
import { lookUpFunction, requireFunction } from '../translation/function.registry.js';
import { keyList, setList, unusedKeyOf } from '../translation/select.writer.js';
import { applyFunction, Call, type SparkFunction } from '../translation/spark.function.js';
import type {
  GeneratorCall,
  NamesInScope,
  Recursion,
  ResolvedCall,
  SqlDialect,
  TypeLookup,
} from '../translation/sql.dialect.js';
import type { TypedSql, Value } from '../translation/value.js';
import { sparkCall } from './spark.call.js';
import { sparkCast, sparkLiteral, sparkText } from './spark.text.js';

/** What the dialect needs for a query that is about to run on a cluster. */
export interface SparkRuntime {
  typeOf: TypeLookup;
  /** The values of the run's parameters. They are written into the SQL, since the Thrift server can't bind values. */
  parameters: Readonly<Record<string, string>>;
}

/** A column or lambda parameter of the generated SQL. Quoted text is matched too, so that nothing inside it is. */
const GENERATED_NAME = /`(?:[^`]|``)*`|'[^']*'|\b(?:r\d*\.c\d+|l\d+_\d+)\b/g;

/**
 * Writes Spark SQL, mostly as the user wrote it. The translation for DuckDB still runs, but only to check a call and to
 * tell its type. Where there is no such translation, Spark is asked for the type.
 */
export class SparkDialect implements SqlDialect {
  readonly allowsExtraArguments = true;
  readonly hasQualify = false;
  readonly rowPosition = 'monotonically_increasing_id()';
  /** Spark first runs the input to sample it. */
  readonly sortRunsInputTwice = true;

  /** Without `runtime`, the dialect only serves to check a query. */
  constructor(private readonly runtime?: SparkRuntime) {}

  get resolvesAllTypes(): boolean {
    return this.runtime !== undefined;
  }

  text(value: string): string {
    return sparkText(value);
  }

  literal(text: string, type: DataType): string {
    return sparkLiteral(text, type);
  }

  nullOf(type: DataType): string {
    return sparkCast('NULL', type);
  }

  parameter(name: string, type: DataType): string {
    const value = this.runtime?.parameters[name];
    return sparkCast(value === undefined ? 'NULL' : sparkText(value), type);
  }

  struct(fields: readonly { name: string; sql: string }[]): string {
    return `named_struct(${fields.map(({ name, sql }) => `${sparkText(name)}, ${sql}`).join(', ')})`;
  }

  map(keys: string, values: string): string {
    return `map_from_arrays(${keys}, ${values})`;
  }

  failure(message: string): string {
    return `raise_error(${sparkText(message)})`;
  }

  field({ sql }: TypedSql, name: string): string {
    return `${sql}[${sparkText(name)}]`;
  }

  jsonPath({ at }: ExpressionOf<'json'>): never {
    throw notOnSpark(at, 'A path after a colon', 'Use get_json_object, or from_json.');
  }

  cast(value: Value, to: DataType, orNull: boolean): string {
    // This refuses a cast that has no meaning, before it reaches a cluster.
    unlessUnsupported(() => cast(value, to, orNull));
    return sparkCast(value.sql, to, orNull);
  }

  castToColumn(value: Value, to: DataType): string {
    return sparkCast(value.sql, to);
  }

  castThatFits(sql: string, to: DataType): string {
    return sparkCast(sql, to);
  }

  /** Spark needs no casts, since the rules for common types are its own. */
  inCommonType(values: readonly Value[]): string[] {
    return values.map(({ sql }) => sql);
  }

  findFunction(name: string, at: Place): SparkFunction {
    if (name.startsWith('duckdb.')) throw notOnSpark(at, name, "Use one of Spark's functions.");
    return lookUpFunction(name) ?? requireFunction(name, at);
  }

  call(call: ResolvedCall, names: NamesInScope): TypedSql {
    const type = typeFromDefinition(call);
    call.lambdas.translateRemaining();
    const sql = sparkCall(call);
    if (call.definition.kind === 'generator') return { sql, type: type ?? UNKNOWN };
    if (!type || containsKind(type, 'unknown')) return { sql, type: this.askType(sql, names, call.at) };
    // Spark names these fields after the columns, which have lost their names by now.
    if (call.name === 'arrays_zip') return { sql: sparkCast(sql, type), type };
    return { sql, type };
  }

  nonVolatile(sql: string): string {
    return sql;
  }

  fenced(rows: string): string {
    return rows;
  }

  computedWhole(rows: string): string {
    return rows;
  }

  isAmong(values: readonly string[], columns: readonly string[], rows: string): string {
    return `((${values.join(', ')}) IN (SELECT ${columns.join(', ')} FROM (${rows})))`;
  }

  groupingKey({ sql }: TypedSql): string {
    return sql;
  }

  groupingSets(keys: readonly string[], sets: readonly string[][]): { clause: string; tests: string[] } {
    const allKeys = unusedKeyOf(keys, sets) ? `${keyList(keys)} ` : '';
    return { clause: `GROUP BY ${allKeys}GROUPING SETS (${setList(sets)})`, tests: ['count(*) > 0'] };
  }

  withPositions(): undefined {
    return undefined;
  }

  recursion({ name, width, start, step, maxLevel }: Recursion): string {
    return `${name}(${positionalNames(width)}) MAX RECURSION LEVEL ${maxLevel} AS (${start} UNION ALL ${step})`;
  }

  lambdaParameters(offered: readonly TypedSql[], depth: number): TypedSql[] {
    return offered.map(({ type }, index) => ({ type, sql: `l${depth}_${index}` }));
  }

  generatedColumns({ name, rows, columns, isOuter, at }: GeneratorCall): Value[] | undefined {
    if (!columns && this.resolvesAllTypes)
      throw notOnSpark(at, `${name} of this value`, 'CAST it to an array or a map first.');
    if (name.startsWith('variant_explode'))
      throw notOnSpark(at, name, 'Cast the variant to an array or a map, and explode that.');
    const sql = isOuter ? rows.sql.replace(/^`(explode|posexplode|inline)`/, '`$1_outer`') : rows.sql;
    return columns?.map((column, index) => ({
      sql,
      type: column.type,
      label: column.name,
      operands: [rows],
      generated: { index, count: columns.length },
      at,
    }));
  }

  isGenerated({ generated }: Value): boolean {
    return generated !== undefined;
  }

  isRandom(sql: string): boolean {
    return isVolatile(sql);
  }

  sortKey({ sql }: TypedSql): string {
    return sql;
  }

  frameOffset(offset: FrameOffset): string {
    if (offset.kind === 'number') return offset.digits;
    // Beside a date, Spark takes no interval of hours, even where they make whole days.
    const isWholeDays = !countsMonths(offset.type) && BigInt(offset.amount) % FIELD_SIZES.day === 0n;
    return sparkLiteral(offset.amount, isWholeDays ? DAYS : offset.type);
  }

  lateral(fromItem: string): string {
    return `LATERAL ${fromItem}`;
  }

  arrayWithoutNulls(strings: readonly string[]): string {
    return `array_compact(CAST(array(${strings.join(', ')}) AS array<string>))`;
  }

  mapArray(array: string, parameter: string, body: string): string {
    return `transform(${array}, ${parameter} -> ${body})`;
  }

  joinArray(array: string, separator: string): string {
    return `array_join(${array}, ${separator})`;
  }

  unnest(array: string): string {
    return `explode(${array})`;
  }

  epochMicros(timestamp: string): string {
    return `unix_micros(${sparkCast(timestamp, TIMESTAMP)})`;
  }

  printf(format: string, value: string): string {
    return `format_string(${format}, ${value})`;
  }

  /** The type that Spark gives this SQL, with a typed NULL in the place of each column. */
  private askType(sql: string, names: NamesInScope, at: Place): DataType {
    const columnTypes: DataType[] = [];
    const probe = sql.replace(GENERATED_NAME, (name) => {
      const type = names.typeOf(name);
      if (!type) return name;
      columnTypes.push(type);
      return this.nullOf(type);
    });
    if (names.isOpen || columnTypes.some((type) => containsKind(type, 'unknown'))) return UNKNOWN;
    return this.runtime?.typeOf(`SELECT ${probe}`, at) ?? UNKNOWN;
  }
}

/** The type that a function's definition gives a call, or undefined where it doesn't cover this form of the call. */
function typeFromDefinition({ definition, name, args, at, modifiers }: ResolvedCall): DataType | undefined {
  const [, most] = definition.arity;
  if (args.length > most) return undefined;
  return unlessUnsupported(() => applyFunction(definition, new Call(name, args, at, modifiers)).type);
}
