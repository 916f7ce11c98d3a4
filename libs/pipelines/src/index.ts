export { countsOfDeliveries, rulesBrokenBefore } from './batches/batch.counter.js';
export { VERDICT_LISTENER, type VerdictListener } from './batches/flow.runner.js';
export { DeployGuard, refuseUngatedPaths } from './deploying/deploy.guard.js';
export { type ErasedValues, hasErasedValue, hashOfValue, textToHash } from './erasures/erased.values.js';
export {
  type Erasure,
  erasuresOf,
  findErasure,
  finishErasure,
  insertErasure,
  listErasures,
  newErasureId,
  notePurged,
  openErasures,
  renameInErasures,
} from './erasures/erasure.store.js';
export { Lineage, newestAmong } from './fitness/lineage.js';
export { rejectedAmong } from './fitness/mended.loads.js';
export { isWithin, type LoadSpan, spansOfLoads } from './fitness/rejected.store.js';
export { listedAmong, retractedBeside, tablesLoadingToo } from './fitness/twin.files.js';
export { PipelinesModule, READERS } from './pipelines.module.js';
export { distinct } from './planning/batch.plan.js';
export {
  type Checkpoint,
  cursorFilesOf,
  evolveColumns,
  hasNewClauses,
  parametersOf,
  queryOfFlows,
  readKey,
  type Slice,
  type Stream,
  streamKey,
} from './planning/checkpoint.policy.js';
export { idsOnlyIn, loadsWithoutParents, madeFrom, mayHaveUnknownParents } from './planning/revised.rows.js';
export type { ChangeTools } from './reading/changed.rows.js';
export { planWithoutRun } from './reading/situation.loader.js';
export { type QueryReading, TaskQueries } from './reading/task.queries.js';
export {
  asInput,
  comparableValues,
  namesOf,
  queryAsInput,
  queryOver,
  quoted,
  selectOf,
  traceWith,
} from './reading/data.query.js';
export {
  InputLoader,
  type LoadOptions,
  type RecordFilter,
  SYSTEM_RECORDS,
  type SystemRecords,
} from './reading/input.loader.js';
export { KeySet, type QueryTools, storeRows, writeToScratch } from './reading/key.set.js';
export { LakeQuery } from './reading/lake.query.js';
export { ReadGuard } from './reading/read.guard.js';
export { withRealPaths } from './reading/real.paths.js';
export { areCloseSql, DOUBLE_TOLERANCE, unpairedRowsSql } from './reading/row.pairs.js';
export {
  type Probed,
  SchemaProber,
  SOURCE_NOT_DEPLOYED,
  TABLE_EFFECTS,
  whyItCannotGoOn,
} from './reading/schema.prober.js';
export { SourceLoader } from './reading/source.loader.js';
export { ViewVerifier } from './refresh/view.verifier.js';
export { type Delivery, divideBatch, rowsOf, WHOLE_BATCH } from './rejections/delivery.policy.js';
export { contentKey } from './rejections/rejection.js';
export { loadRejections } from './rejections/rejection.store.js';
export { backfillFor, describeStale, isStale, replacedBy } from './slices/slice.policy.js';
export {
  checkpointBefore,
  deletePastCheckpoints,
  everyLoadOf,
  filesLoadedBetween,
  type Load,
  loadsOf,
  markRetracted,
  originOfLoad,
  pastCursorFiles,
  readCheckpoints,
  retractedFiles,
  saveCheckpoint,
} from './stores/checkpoint.store.js';
export {
  abandonFlows,
  flowsOfAttempts,
  forgetRowsInReports,
  inputsOfBatches,
  type LineageRow,
  type NullCountRow,
  pagesOfLineage,
  pagesOfNullCounts,
  reportsOfDataset,
} from './stores/flow.store.js';
export { renameInlineFlow, renameInPipelines } from './stores/rename.store.js';
export { clearStops, FLOW_STOPPED, loadStops, type Stop } from './stores/stop.store.js';
export { saveWaiver, waiversInForce } from './stores/waiver.store.js';
export { AttemptEnded, type RunFamily, type UpdateContext } from './updates/update.context.js';
export { UpdateRunner } from './updates/update.runner.js';
export { sumOf } from './verdicts/batch.counts.js';
export {
  type BatchInput,
  brokenRules,
  emptyReport,
  failureOf,
  FLOW_STATES,
  type FlowReport,
  type RefreshReport,
  RULE_STATUSES,
  type RuleResult,
  showFlow,
  type SnapshotCounts,
  VALIDATION_FAILED,
} from './verdicts/flow.report.js';
export { isAbove } from './verdicts/rule.policy.js';
export { violationOf } from './verdicts/rule.violation.js';
export { describeBreach } from './verdicts/verdict.messages.js';
export { combineResults, judgeBatch } from './verdicts/verdict.policy.js';
export { isRunWaiver, type Waiver } from './verdicts/waiver.js';
export { overEvents } from './writing/event.applier.js';
export { checkEvents } from './writing/event.checker.js';
export { clusteringOf } from './writing/file.clusterer.js';
export { refuseNulls } from './writing/null.checker.js';
export {
  judgedPartOf,
  NO_PICKED_ROWS,
  originsOf,
  pickAmong,
  type PickedRows,
  pickEverywhere,
  pickRows,
  readPicked,
  type RowTest,
} from './writing/row.picker.js';
export { type Removal, removeRows, rewriteFiles, rowsLeft } from './writing/row.remover.js';
export { writeRows } from './writing/rows.writer.js';
export { SnapshotComparer } from './writing/snapshot.comparer.js';
export { type Origin, VersionBuilder } from './writing/version.builder.js';
export { PassedLogs } from './passes/passed.logs.js';
export type { PassedReport, UsedPass } from './passes/passed.read.js';
export { PassedRecorder } from './passes/passed.recorder.js';
