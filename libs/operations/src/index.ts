export { Compactor } from './compactor.js';
export type { RetractResult } from './file.retractor.js';
export {
  deleteAbandonedRequests,
  startOfOperationsUnderWay,
  deleteUnwantedRequests,
} from './operation-request.store.js';
export { OperationDispatcher } from './operation.dispatcher.js';
export { type CloseRequest, type CorrectRequest, type SandboxOperation } from './operation.request.js';
export { OperationRunner } from './operation.runner.js';
export { OperationsModule } from './operations.module.js';
export type { CloseResult } from './quarantine.closer.js';
export { ErasureReach } from './erasures/erasure.reach.js';
export { TableBusy, OperationCommitter } from './operation.committer.js';
export { renameInOperationKeys } from './operation-key.store.js';
export { ValueHasher } from './erasures/value.hasher.js';
export { DOWNSTREAM_EFFECTS, type DownstreamEffect } from './downstream.effects.js';
export { type CorrectResult } from './corrections/row.corrector.js';
export { type RewindResult } from './rewinds/table.rewinder.js';
export { type EraseResult } from './erasures/row.eraser.js';
