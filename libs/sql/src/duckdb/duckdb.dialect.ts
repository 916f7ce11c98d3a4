import { type Place, required } from '@tidegate/core';
import { type DataType, findColumn, STRING, VARIANT } from '../data-type.js';
import { SPARK_ONLY } from '../spark/spark.names.js';
import { unsupported } from '../sql.errors.js';
import type { Expression, ExpressionOf, Frame, FrameOffset } from '../syntax/ast.js';
import { positionalNames } from '../translation/column.names.js';
import { translateField } from '../translation/field.js';
import { requireFunction } from '../translation/function.registry.js';
import { setList, unusedKeyOf } from '../translation/select.writer.js';
import { applyFunction, Call, type SparkFunction } from '../translation/spark.function.js';
import type { GeneratorCall, Recursion, ResolvedCall, SqlDialect, TypeLookup } from '../translation/sql.dialect.js';
import { coerce } from '../translation/type.coercion.js';
import type { TypedSql, Value } from '../translation/value.js';
import { cast } from './cast.js';
import { duckdbFunction } from './duckdb.functions.js';
import { duckdbCast, isVolatile, mapList, parameterVariable, quoteName, quoteText } from './duckdb.text.js';
import { duckdbInterval } from './interval.conversion.js';
import { extractJson, followVariant } from './json.path.js';
import { nonVolatile, raise } from './raised.errors.js';
import { normalized, sortable } from './sort.key.js';

const OWN_FUNCTION_PREFIX = 'duckdb.';

/** Whether computing a value, or casting it as a function wants, can fail for some row. */
const mayFail = ({ role, type }: Value) => role !== 'column' || type.kind === 'string';

/** Writes DuckDB SQL that gives Spark's results. Every cast and every function is spelled out for that. */
export class DuckDbDialect implements SqlDialect {
  readonly allowsExtraArguments = false;
  readonly resolvesAllTypes = false;
  readonly hasQualify = true;
  readonly rowPosition = 'row_number() OVER ()';
  readonly sortRunsInputTwice = false;

  /** `typeOf` tells the types of calls of `duckdb.NAME(...)`. */
  constructor(private readonly typeOf: TypeLookup = () => undefined) {}

  text(value: string): string {
    return quoteText(value);
  }

  literal(text: string, type: DataType): string {
    if (type.kind === 'binary') return `unhex(${quoteText(text)})`;
    return duckdbCast(quoteText(text), type);
  }

  nullOf(type: DataType): string {
    return duckdbCast('NULL', type);
  }

  parameter(name: string, type: DataType): string {
    return duckdbCast(`getvariable('${parameterVariable(name)}')`, type);
  }

  struct(fields: readonly { name: string; sql: string }[]): string {
    return `struct_pack(${fields.map(({ name, sql }) => `${quoteName(name)} := ${sql}`).join(', ')})`;
  }

  map(keys: string, values: string): string {
    return `map(${keys}, ${values})`;
  }

  failure(message: string): string {
    return raise('invalid_value', message);
  }

  field({ sql, type }: TypedSql, name: string): string {
    switch (type.kind) {
      case 'map':
        return `map_extract_value(${sql}, ${quoteText(name)})`;
      case 'array':
        return mapList(sql, (item) => this.field({ sql: item, type: type.element }, name));
      case 'struct': {
        const declared = required(findColumn(type.fields, name), `the field ${name}`);
        return `struct_extract(${sql}, ${quoteText(declared.name)})`;
      }
      default:
        return 'NULL';
    }
  }

  jsonPath(node: ExpressionOf<'json'>, translate: (operand: Expression) => Value): Value {
    const operand = translate(node.operand);
    const label = node.path.findLast((step) => step.kind === 'field')?.name ?? operand.label;
    if (operand.type.kind === 'variant') {
      const sql = followVariant(operand.sql, node.path, node.at);
      return { sql, type: VARIANT, label, operands: [operand], at: node.at };
    }
    const sql = extractJson(coerce(operand, STRING, 'A JSON path'), node.path);
    return { sql, type: STRING, label, isJsonText: true, operands: [operand], at: node.at };
  }

  cast(value: Value, to: DataType, orNull: boolean): string {
    return cast(value, to, orNull);
  }

  castToColumn(value: Value, to: DataType): string {
    return cast(value, to);
  }

  castThatFits(sql: string, to: DataType): string {
    return duckdbCast(sql, to);
  }

  inCommonType(_values: readonly Value[], withCasts: string[]): string[] {
    return withCasts;
  }

  findFunction(name: string, at: Place): SparkFunction {
    if (name.startsWith(OWN_FUNCTION_PREFIX)) {
      return duckdbFunction(name.slice(OWN_FUNCTION_PREFIX.length), at, this.typeOf);
    }
    if (SPARK_ONLY.has(name)) {
      throw unsupported(at, `The function ${name}`, 'A pipeline with engine: spark can call it.');
    }
    return requireFunction(name, at);
  }

  call({ definition, name, args, at, modifiers }: ResolvedCall): TypedSql {
    const { filter } = modifiers;
    // DuckDB computes an aggregate's arguments for all rows, also for those that its FILTER is there to keep away.
    const guard = (value: Value): Value =>
      filter && !isVolatile(filter) && value.constant === undefined && mayFail(value)
        ? { ...value, sql: `CASE WHEN ${filter} THEN ${value.sql} END` }
        : value;
    // With DISTINCT, the argument must stay the same as the key of WITHIN GROUP.
    const guarded = modifiers.distinct && modifiers.order ? args : args.map(guard);
    return applyFunction(definition, new Call(name, guarded, at, modifiers));
  }

  nonVolatile(sql: string): string {
    return nonVolatile(sql);
  }

  fenced(rows: string): string {
    return nonVolatile(rows) === rows ? rows : `SELECT * FROM (${rows}) OFFSET 0`;
  }

  computedWhole(rows: string): string {
    // The test is always true, but reads every column. OFFSET keeps other filters from getting ahead of it.
    return `SELECT * FROM (${rows}) AS whole WHERE CAST(hash(whole) AS VARCHAR) <> '' OFFSET 0`;
  }

  isAmong(values: readonly string[], columns: readonly string[], rows: string, isCorrelated: boolean): string {
    const plain = `((${values.join(', ')}) IN (SELECT ${columns.join(', ')} FROM (${rows})))`;
    if (values.length === 1 || !isCorrelated) return plain;
    // With several columns, DuckDB's own IN can't be correlated.
    const equal = values.map((value, index) => `${value} = ${required(columns[index], 'a column')}`).join(' AND ');
    const exists = (test: string) => `EXISTS (SELECT 1 FROM (${rows}) WHERE ${nonVolatile(test)})`;
    return `CASE WHEN ${exists(equal)} THEN true WHEN ${exists(`(${equal}) IS NULL`)} THEN NULL ELSE false END`;
  }

  groupingKey({ sql, type }: TypedSql): string {
    return normalized(sql, type);
  }

  groupingSets(keys: readonly string[], sets: readonly string[][]): { clause: string; tests: string[] } {
    // Over no rows, Spark gives no grand total.
    const tests = ['count(*) > 0'];
    // DuckDB wants each key in some set, so it gets one more, whose rows are then left out.
    const unusedKey = unusedKeyOf(keys, sets);
    if (unusedKey) tests.push(`grouping(${unusedKey}) = 1`);
    return { clause: `GROUP BY GROUPING SETS (${setList(unusedKey ? [...sets, keys] : sets)})`, tests };
  }

  withPositions(rows: string): string {
    return `SELECT *, row_number() OVER () FROM (${rows})`;
  }

  recursion({ name, width, start, step, maxLevel }: Recursion): string {
    const level = `(SELECT max(level) FROM ${name})`;
    const message = `A recursive query has gone over ${maxLevel} levels. Look for a cycle, or write WITH RECURSIVE name MAX RECURSION LEVEL 1000 AS (...).`;
    const nextLevel = `CASE WHEN ${level} >= ${maxLevel} THEN ${raise('too_large', message)} ELSE ${level} + 1 END`;
    return `${name}(${positionalNames(width)}, level) AS (SELECT *, 1 FROM (${start}) UNION ALL SELECT *, ${nextLevel} FROM (${step}))`;
  }

  lambdaParameters(offered: readonly TypedSql[]): readonly TypedSql[] {
    return offered;
  }

  generatedColumns({ rows, columns, isOuter, at }: GeneratorCall): Value[] | undefined {
    if (!columns) return undefined;
    const list = isOuter
      ? `list_transform([${rows.sql}], lambda made: CASE WHEN len(made) > 0 THEN made ELSE [NULL] END)[1]`
      : rows.sql;
    const row: Value = { ...rows, sql: `unnest(${list})`, type: { kind: 'struct', fields: columns } };
    return columns.map(({ name }) => translateField(row, name, at, this));
  }

  isGenerated({ sql }: Value): boolean {
    return sql.includes('unnest(');
  }

  isRandom(sql: string): boolean {
    return isVolatile(sql);
  }

  sortKey({ sql, type }: TypedSql): string {
    return sortable(sql, type);
  }

  frameOffset(offset: FrameOffset, unit: Frame['unit'], orderType: DataType | undefined): string {
    if (offset.kind === 'interval') return duckdbInterval({ sql: offset.amount, type: offset.type });
    // Beside a date, Spark takes a plain number for days.
    const isDays = unit === 'RANGE' && orderType?.kind === 'date';
    return isDays ? `to_days(${offset.digits})` : offset.digits;
  }

  /** DuckDB needs no keyword: it sees which columns a subquery uses. */
  lateral(fromItem: string): string {
    return fromItem;
  }

  arrayWithoutNulls(strings: readonly string[]): string {
    return `list_filter([${strings.join(', ')}], lambda rule: rule IS NOT NULL)`;
  }

  mapArray(array: string, parameter: string, body: string): string {
    return `list_transform(${array}, lambda ${parameter}: ${body})`;
  }

  joinArray(array: string, separator: string): string {
    return `array_to_string(${array}, ${separator})`;
  }

  unnest(array: string): string {
    return `unnest(${array})`;
  }

  epochMicros(timestamp: string): string {
    return `epoch_us(${timestamp})`;
  }

  printf(format: string, value: string): string {
    return `printf(${format}, ${value})`;
  }
}
