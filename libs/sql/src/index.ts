export * from './data-type.js';
export { isRepeatable } from './repeatable.js';
export { SPARK_ONLY } from './spark/spark.names.js';
export { sparkCast, sparkName, sparkText, sparkType, unicodeEscape } from './spark/spark.text.js';
export { notOnSpark } from './sql.errors.js';
export * from './syntax/ast.js';
export * from './syntax/ast.walker.js';
export { parseConstraint } from './syntax/rule.parser.js';
export type * from './syntax/statement.ast.js';
export {
  parseCondition,
  parseExpression,
  parseQuery,
  parseSchema,
  parseStatements,
} from './syntax/statement.parser.js';
export { parseWithPattern } from './translation/datetime.pattern.js';
export { ENGINES, isSpark, unasked, type Dialect, type EngineName } from './translation/dialect.js';
export * from './translation/duckdb.text.js';
export { combineFeeds, type Target } from './translation/feed.combiner.js';
export { FUNCTION_FAMILIES, isAggregate } from './translation/function.registry.js';
export { jsonPointer } from './translation/json.path.js';
export { translateQuery, translateRule } from './translation/query.translator.js';
export { ORIGIN, type Relation, type Sources } from './translation/scope.js';
