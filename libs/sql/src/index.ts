export {
  arrayOf,
  BIGINT,
  BINARY,
  BOOLEAN,
  type Column,
  containsKind,
  type DataType,
  DATE,
  decimal,
  DOUBLE,
  findColumn,
  findRepeated,
  INT,
  isDatetime,
  isFloating,
  isIntegral,
  isNested,
  isNumeric,
  isStorable,
  isTimestamp,
  losesNothing,
  MAX_PRECISION,
  ntzAsStored,
  ntzAsTimestamp,
  sameType,
  STRING,
  TIMESTAMP,
  TIMESTAMP_NTZ,
  typeName,
  UNKNOWN,
} from './data-type.js';
export { type EngineName, ENGINES, offlineDialect } from './dialects.js';
export { parseWithPattern } from './duckdb/datetime.pattern.js';
export { DuckDbDialect } from './duckdb/duckdb.dialect.js';
export {
  duckdbCast,
  duckdbType,
  FIXED_CLOCK_VARIABLE,
  mapList,
  parameterVariable,
  quoteName,
  quoteText,
  tryRead,
} from './duckdb/duckdb.text.js';
export { FAIL_FUNCTION, raise, RaisedError, readRaised } from './duckdb/raised.errors.js';
export { AVERAGE_OF_SUM } from './functions/aggregate.functions.js';
export { shifted } from './functions/zone.functions.js';
export { type HostFunction, type HostKind, type HostValue, YIELD_FUNCTION } from './host/host.function.js';
export { HOST_FUNCTIONS } from './host/host.functions.js';
export { properSpellingOf, zoneNamed } from './host/time.zones.js';
export { variantText } from './host/variant.text.js';
export { calendarIntervalText, intervalText } from './interval.js';
export { isRepeatable } from './repeatable.js';
export { SparkDialect } from './spark/spark.dialect.js';
export { SPARK_ONLY } from './spark/spark.names.js';
export { sparkCast, sparkName, sparkText, sparkType, unicodeEscape } from './spark/spark.text.js';
export { notOnSpark } from './sql.errors.js';
export { isAggregate } from './syntax/aggregate.names.js';
export {
  type AsOf,
  type Bound,
  type Cte,
  type DatabaseSource,
  type Expression,
  type ExpressionOf,
  type FilesSource,
  type From,
  type FromItem,
  isClockWord,
  type Join,
  type Option,
  type ParameterUse,
  type ParsedQuery,
  type ProgramDefinition,
  type ProgramSource,
  type Query,
  queryOf,
  RUN_DATE,
  type Select,
  selectAll,
  type SelectItem,
  type SortKey,
  type Source,
  type SystemSource,
  type TableSource,
  type Window,
} from './syntax/ast.js';
export { isCall, isColumn, isQuery, rewriteTree, someNode, treeText, visitTree } from './syntax/ast.rewriter.js';
export { conjunctsOf, flatten, fromItemsOf, selectsOf, someExpression } from './syntax/ast.walker.js';
export { callOf, isNotTrue } from './syntax/call.builder.js';
export { parseCondition, parseExpression, parseQuery, parseSchema } from './syntax/fragment.parser.js';
export {
  type Action,
  canFail,
  type Expectation,
  judgesEachRowAlone,
  type RuleGroup,
  type Threshold,
} from './syntax/rule.ast.js';
export { parseConstraint } from './syntax/rule.parser.js';
export { FROM_SNAPSHOT, SNAPSHOT_DELETE, SNAPSHOT_TIME } from './syntax/snapshot.clauses.js';
export { noteBounds } from './syntax/source.bounds.js';
export type { SqlFunction } from './syntax/sql.function.js';
export type {
  Cdc,
  ColumnChoice,
  ColumnSpec,
  DatasetStatement,
  FlowStatement,
  Ignored,
  Predicate,
  RefreshPolicy,
} from './syntax/statement.ast.js';
export { parseFunctions, parseStatements } from './syntax/statement.parser.js';
export { positionalName, positionalNames } from './translation/column.names.js';
export { combineFlows, type DatasetTarget } from './translation/flow.combiner.js';
export { FUNCTION_FAMILIES } from './translation/function.registry.js';
export { translateQuery } from './translation/query.translator.js';
export { type Relation, TRACE, TRACE_FIELDS } from './translation/relation.js';
export { Resolution, type ResolvedSelect, type SelectOutput, type UsingColumn } from './translation/resolution.js';
export { rowTranslator, translateRule } from './translation/rule.translator.js';
export type { SqlDialect, TypeLookup } from './translation/sql.dialect.js';
export { BEYOND_DOUBLE, canBeCut, convertedTo, extraFieldTest, lossTest } from './translation/type.conversion.js';
export { findRole, type TypedSql, type Value } from './translation/value.js';
export {
  mapScalars,
  newFieldsOf,
  widenedType,
  type Widening,
  wideningsBetween,
  withScalarsOf,
} from './type.widening.js';
export { type ColumnOrigin, mergeOrigins, OriginTracker } from './translation/origin.tracker.js';
