export { DuckDbEngine } from './duckdb/duckdb.engine.js';
export * from './engine.js';
export { CachedEngine } from './cached.engine.js';
