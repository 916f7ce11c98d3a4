export { DuckDbEngine } from './duckdb/duckdb.engine.js';
export {
  type Batch,
  type BatchEngine,
  type BatchResult,
  type CallOptions,
  type Cell,
  dataOf,
  type Engine,
  type InputData,
  type KeyIndex,
  type KeyIndexer,
  type OriginCount,
  type QueryData,
  type QueryResult,
  type Read,
  type Rows,
  SAMPLE_ROWS,
  shapeOf,
  type WaivedRows,
} from './engine.js';
export { DataRootsModule, ENGINE, QUERY_SPILL_FACTOR, QueryEngineModule, TaskEngineModule } from './engine.module.js';
export type { DeliveryCounts, DeliveryRows } from './judging/deliveries.js';
export { boundRescued, boundSample, cutText } from './judging/sample.js';
export { SparkEngine } from './spark/spark.engine.js';
export { traceColumnName, type TraceSql, UNKNOWN_PARENT } from './trace.columns.js';
