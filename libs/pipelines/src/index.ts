export { VERDICT_LISTENER, type VerdictListener } from './batches/flow.runner.js';
export { DeployGuard, refuseUngatedPaths } from './deploying/deploy.guard.js';
export { tablesLoadingToo, retractedBeside, listedAmong } from './fitness/twin.files.js';
export { PipelinesModule, READERS } from './pipelines.module.js';
export {
  hasNewClauses,
  cursorFilesOf,
  type Checkpoint,
  type Slice,
  type Stream,
  type StoredColumns,
  queryOfFlows,
  evolveColumns,
  streamKey,
  readKey,
} from './planning/checkpoint.policy.js';
export { ConditionEvaluator } from './reading/condition.evaluator.js';
export {
  asInput,
  queryOver,
  quoted,
  traceWith,
  selectOf,
  queryAsInput,
  namesOf,
  comparableValues,
} from './reading/data.query.js';
export {
  InputLoader,
  type RecordFilter,
  SYSTEM_RECORDS,
  type SystemRecords,
  type LoadOptions,
} from './reading/input.loader.js';
export { LakeQuery } from './reading/lake.query.js';
export { ReadGuard } from './reading/read.guard.js';
export {
  type Probed,
  SchemaProber,
  TABLE_EFFECTS,
  whyItCannotGoOn,
  SOURCE_NOT_DEPLOYED,
} from './reading/schema.prober.js';
export { SourceLoader } from './reading/source.loader.js';
export { ViewVerifier } from './refresh/view.verifier.js';
export {
  filesLoadedBetween,
  type Load,
  loadsOf,
  markRetracted,
  readCheckpoints,
  originOfLoad,
  pastCursorFiles,
  deletePastCheckpoints,
  retractedFiles,
  checkpointBefore,
  saveCheckpoint,
  everyLoadOf,
} from './stores/checkpoint.store.js';
export {
  abandonFlows,
  flowsOfAttempts,
  type LineageRow,
  type NullCountRow,
  pagesOfLineage,
  pagesOfNullCounts,
  reportsOfDataset,
  forgetRowsInReports,
  inputsOfBatches,
} from './stores/flow.store.js';
export { clearStops, FLOW_STOPPED, loadStops, type Stop } from './stores/stop.store.js';
export { saveWaiver, waiversInForce } from './stores/waiver.store.js';
export { AttemptEnded, type RunFamily, type UpdateContext } from './updates/update.context.js';
export { UpdateRunner } from './updates/update.runner.js';
export {
  type BatchInput,
  brokenRules,
  failureOf,
  FLOW_STATES,
  type FlowReport,
  type RefreshReport,
  RULE_STATUSES,
  type RuleResult,
  showFlow,
  VALIDATION_FAILED,
  emptyReport,
} from './verdicts/flow.report.js';
export { violationOf } from './verdicts/rule.violation.js';
export { describeBreach } from './verdicts/verdict.messages.js';
export { isRunWaiver, type Waiver } from './verdicts/waiver.js';
export { clusteringOf } from './writing/file.clusterer.js';
export { writeRows } from './writing/rows.writer.js';
export { VersionBuilder, type Origin } from './writing/version.builder.js';
export { rewriteFiles, removeRows, type Removal, rowsLeft } from './writing/row.remover.js';
export { type ErasedValues, hasErasedValue, hashOfValue } from './erasures/erased.values.js';
export {
  judgedPartOf,
  readPicked,
  originsOf,
  type PickedRows,
  pickRows,
  pickEverywhere,
  NO_PICKED_ROWS,
  type RowTest,
  pickAmong,
} from './writing/row.picker.js';
export { type ChangeTools } from './reading/changed.rows.js';
export {
  openErasures,
  type Erasure,
  newErasureId,
  insertErasure,
  erasuresOf,
  notePurged,
  finishErasure,
  renameInErasures,
  listErasures,
  findErasure,
} from './erasures/erasure.store.js';
export { withRealPaths } from './reading/real.paths.js';
export { rejectedAmong } from './fitness/mended.loads.js';
export { isAbove } from './verdicts/rule.policy.js';
export { loadsWithoutParents, madeFrom, idsOnlyIn, mayHaveUnknownParents } from './planning/revised.rows.js';
export { distinct } from './planning/batch.plan.js';
export { type QueryTools, KeySet, storeRows, writeToScratch } from './reading/key.set.js';
export { contentKey } from './rejections/rejection.js';
export { spansOfLoads, type LoadSpan, isWithin } from './fitness/rejected.store.js';
export { newestAmong, Lineage } from './fitness/lineage.js';
export { isStale, backfillFor, describeStale, replacedBy } from './slices/slice.policy.js';
export { sumOf } from './verdicts/batch.counts.js';
export { renameInPipelines, renameInlineFlow } from './stores/rename.store.js';
export { type Delivery, WHOLE_BATCH, rowsOf, divideBatch } from './rejections/delivery.policy.js';
export { rulesBrokenBefore, countsOfDeliveries } from './batches/batch.counter.js';
export { judgeBatch, combineResults } from './verdicts/verdict.policy.js';
export { refuseNulls } from './writing/null.checker.js';
export { overEvents } from './writing/event.applier.js';
export { checkEvents } from './writing/event.checker.js';
export { unpairedRowsSql, areCloseSql, DOUBLE_TOLERANCE } from './reading/row.pairs.js';
export { loadRejections } from './rejections/rejection.store.js';
export { parametersOf } from './planning/checkpoint.policy.js';
