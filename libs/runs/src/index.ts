export { AttemptRunner, TURN_MS } from './attempt.runner.js';
export { planRepair } from './policies/repair.policy.js';
export { MAX_LOST_WORKERS, WORKER_LOST } from './policies/retry.policy.js';
export { finalState, nextStates } from './policies/task.policy.js';
export { WAITING_REASONS } from './policies/waiting.policy.js';
export { Reconciler } from './reconciler.js';
export { countWaitingRuns, createRun } from './run.admission.js';
export { alerterOf } from './run.alerts.js';
export { RunCoordinator } from './run.coordinator.js';
export { RunLauncher } from './run.launcher.js';
export { RunReader } from './run.reader.js';
export { type RepairPlan, type RepairRequest, repairRun } from './run.repair.js';
export type { RunRequest } from './run.request.js';
export { ATTEMPT_STATES, isActive, RUN_STATES, type RunState, TASK_STATES } from './run.states.js';
export type { RunPage, RunView, TaskView } from './run.view.js';
export { RunsModule } from './runs.module.js';
export type { Step } from './step.js';
export type { TaskLog } from './stores/attempt-log.store.js';
export { type AttemptRow, expireAllLeases, findAttempt, isUpdating, statesOfAttempts } from './stores/attempt.store.js';
export { findQuietWatch, lockFileWatch, noteHandledFiles, notePendingFiles } from './stores/file-watch.store.js';
export {
  recentRuns,
  runHistory,
  type RunSummary,
  type RunWithStates,
  unresolvedFailures,
} from './stores/run-history.store.js';
export {
  sampleActiveRuns,
  sampleLastRunFailed,
  sampleLastSuccesses,
  sampleLongestWaits,
  sampleRunningAttempts,
  sampleWaitingAttempts,
  sampleWorkers,
  sampleWorkerSlots,
} from './stores/run-metrics.store.js';
export {
  countRuns,
  firstRunScheduledAfter,
  hasSucceededFrom,
  hasSucceededSince,
  hasTaskFailedWith,
  lastInterruptedRun,
  lastWholeRun,
  pagesOfRuns,
  type RunFilter,
  type RunRecord,
} from './stores/run-search.store.js';
export {
  activeRunIds,
  countOldRuns,
  deleteOldRuns,
  pullBackRunTimes,
  forgetRowsInErrors,
  activeRuns,
} from './stores/run-upkeep.store.js';
export { findRun, findRunIfKept, findRunOfSlot, releaseFutureSlots, type RunRow } from './stores/run.store.js';
export { loadTasks } from './stores/task.store.js';
export { liveWorkers, type WorkerView } from './stores/worker.store.js';
export { WORKER_NAME, WorkerHeartbeat } from './worker.heartbeat.js';
export { BackfillLauncher, type BackfillRequest, type BackfillPlan } from './backfills/backfill.launcher.js';
export { listBackfills, findBackfill } from './backfills/backfill.store.js';
export { viewOfBackfill, type BackfillView, type BackfillDate } from './backfills/backfill.view.js';
export { hideParameters } from './values/row.parameters.js';
