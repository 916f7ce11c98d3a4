import type { Place } from '@tidegate/core';
import type { Column, DataType } from '../data-type.js';
import type { Expression, ExpressionOf, Frame, FrameOffset } from '../syntax/ast.js';
import type { Modifiers, SparkFunction } from './spark.function.js';
import type { TypedSql, Value } from './value.js';

/**
 * Everything about SQL that differs between engines. The translator resolves names and types in the same way for every
 * engine, and has the dialect write whatever is not common SQL. A string that a method takes or returns is SQL, unless
 * its comment says otherwise.
 */
export interface SqlDialect {
  // Values

  /** A string literal with this text in it. */
  text(value: string): string;
  /** A literal of the given type. `text` is its value, as the parser read it. */
  literal(text: string, type: DataType): string;
  nullOf(type: DataType): string;
  /** A struct with these fields. Their names are plain text. */
  struct(fields: readonly { name: string; sql: string }[]): string;
  /** A map of an array of keys and an array of values. It is NULL where they are. */
  map(keys: string, values: string): string;
  /** A value that fails the query with `invalid_value`. The message is plain text. */
  failure(message: string): string;
  /** The value of the run's parameter with this name. */
  parameter(name: string, type: DataType): string;
  /** A struct's field, a map's value, or that field of each element of an array. The field is known to exist. */
  field(value: TypedSql, name: string): string;
  /** `column:path`. The dialect translates the operand, so that it can refuse the syntax first. */
  jsonPath(node: ExpressionOf<'json'>, translate: (operand: Expression) => Value): Value;

  // Casts

  /** A CAST that the user wrote or, with `orNull`, a TRY_CAST. */
  cast(value: Value, to: DataType, orNull: boolean): string;
  /** The cast of a value to the type of the table column that stores it. */
  castToColumn(value: Value, to: DataType): string;
  /** The cast of a scalar that is known to fit the type. */
  castThatFits(sql: string, to: DataType): string;
  /** Values that are compared or combined. `withCasts` has each of them cast to their common type, in DuckDB's SQL. */
  inCommonType(values: readonly Value[], withCasts: string[]): string[];

  // Functions

  /** The function of this name. It throws if the engine can't run one. */
  findFunction(name: string, at: Place): SparkFunction;
  /** Whether a call may have more arguments than its definition knows of, because the engine checks them itself. */
  readonly allowsExtraArguments: boolean;
  call(call: ResolvedCall, names: NamesInScope): TypedSql;
  /** What a lambda's parameters stand for in its body. `depth` counts the parameters of the lambdas around it. */
  lambdaParameters(offered: readonly TypedSql[], depth: number): readonly TypedSql[];
  /** The columns that a generator such as `explode` makes, or undefined where they aren't known yet. */
  generatedColumns(generator: GeneratorCall): Value[] | undefined;
  /** Whether a value comes from a generator in its own SELECT. */
  isGenerated(value: Value): boolean;
  /** Whether this SQL draws a random value, and so gives another each time that it is repeated. */
  isRandom(sql: string): boolean;
  /** Whether the engine tells every type that a table can hold, so that a type which is still unknown is an error. */
  readonly resolvesAllTypes: boolean;

  // Clauses

  /** The same SQL, in a form that can be the key of a window or part of a correlated subquery. */
  nonVolatile(sql: string): string;
  /** The same rows, such that no filter from outside gets ahead of those that guard its casts, even after `nonVolatile`. */
  fenced(rows: string): string;
  /** The same rows, such that each of their values is computed, also one that the query around them doesn't read. */
  computedWhole(rows: string): string;
  /** `(values) IN (SELECT columns FROM (rows))`. */
  isAmong(values: readonly string[], columns: readonly string[], rows: string, isCorrelated: boolean): string;
  /** What to group by, so that the values which Spark takes for the same are in one group. */
  groupingKey(value: TypedSql): string;
  /** The GROUP BY for sets of keys, and the tests that HAVING must add. A key can be in no set. */
  groupingSets(keys: readonly string[], sets: readonly string[][]): { clause: string; tests: string[] };
  /** A query's rows, with a last column that grows with their order. Undefined where aggregates keep that order anyway. */
  withPositions(rows: string): string | undefined;
  /** The definition of a recursive query, as it follows WITH RECURSIVE. It may have further columns after the query's. */
  recursion(recursion: Recursion): string;

  /** What to sort by, so that the values come in Spark's order. */
  sortKey(value: TypedSql): string;
  /** The distance of a window frame's bound from the current row. `orderType` is the type of the first sort key. */
  frameOffset(offset: FrameOffset, unit: Frame['unit'], orderType: DataType | undefined): string;
  /** A FROM item that can use the columns of what it is joined to. */
  lateral(fromItem: string): string;
  /** Whether the engine has QUALIFY. Without it, the translator filters a subquery. */
  readonly hasQualify: boolean;

  // The SQL that judges a batch

  /** A number that grows with the order of the rows. */
  readonly rowPosition: string;
  /** Whether a sort runs its input twice, so that an input which may answer differently must be stored first. */
  readonly sortRunsInputTwice: boolean;
  /** An array of those of the strings that aren't NULL. */
  arrayWithoutNulls(strings: readonly string[]): string;
  /** An array with `body` in the place of each element, which `body` knows as `parameter`. */
  mapArray(array: string, parameter: string, body: string): string;
  joinArray(array: string, separator: string): string;
  /** A select item that makes a row of each element. */
  unnest(array: string): string;
  /** The microseconds from 1970 to a timestamp. */
  epochMicros(timestamp: string): string;
  /** A value as C's `printf` formats it. */
  printf(format: string, value: string): string;
}

/**
 * Gives the type of the one column of `probe`, a query that calls a function which only the engine knows. It gives
 * undefined where the engine hasn't been asked yet.
 */
export type TypeLookup = (probe: string, at: Place) => DataType | undefined;

/** The columns and lambda parameters that an expression can use. */
export interface NamesInScope {
  /** Whether there may be further columns, which only the files will tell. */
  readonly isOpen: boolean;
  /** The type of the column or lambda parameter that this SQL stands for. */
  typeOf(sql: string): DataType | undefined;
}

export interface Recursion {
  name: string;
  /** The number of columns. */
  width: number;
  /** The query for the first rows. */
  start: string;
  /** The query that makes further rows of the last ones, which it reads by `name`. */
  step: string;
  maxLevel: number;
}

/** A call whose function has been found, and whose arguments are translated, except for lambdas. */
export interface ResolvedCall {
  name: string;
  definition: SparkFunction;
  args: readonly Value[];
  modifiers: Modifiers;
  lambdas: LambdaArguments;
  at: Place;
}

/** The lambdas among a call's arguments. Each is translated once the types of its parameters are known. */
export interface LambdaArguments {
  /** Translates the lambdas that are still waiting, with parameters of unknown type. */
  translateRemaining(): void;
  /** The lambda that is the argument at this index, if it has been translated. */
  at(index: number): TranslatedLambda | undefined;
}

export interface TranslatedLambda {
  parameters: string[];
  body: Value;
}

export interface GeneratorCall {
  name: string;
  /** The translated call. Its type is an array with a struct for each row. */
  rows: Value;
  /** The fields of that struct, if they are known. */
  columns: Column[] | undefined;
  /** Whether an empty input gives one row of NULLs. */
  isOuter: boolean;
  at: Place;
}
