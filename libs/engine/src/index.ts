export { CachedEngine } from './cached.engine.js';
export { DuckDbEngine } from './duckdb/duckdb.engine.js';
export * from './engine.js';
export { SparkEngine } from './spark/spark.engine.js';
