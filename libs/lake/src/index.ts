export * from './delta.publisher.js';
export * from './lake.folder.js';
export * from './lake.verifier.js';
export * from './table.store.js';
export * from './table.version.js';
export { CHECKPOINT_SCHEMA, checkpointActions } from './delta.log.js';
