export { CachedEngine } from './cached.engine.js';
export { DuckDbEngine } from './duckdb/duckdb.engine.js';
export * from './engine.js';
export { boundRescued, boundSample } from './judging/sample.js';
export { SparkEngine } from './spark/spark.engine.js';
