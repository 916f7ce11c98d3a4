export { outcomeOf, needsWholeUpdate, partialOutcomeOf } from './pass.policy.js';
export { howToRun, planReads } from './read.policy.js';
export {
  type InputReport,
  type Outcome,
  type Reading,
  type ReadPlan,
  type Situation,
  type Update,
  updatesNamedBy,
  type WaiverNote,
} from './update.record.js';
export {
  deleteReadPins,
  hasAnyUpdate,
  inputsOfAttempts,
  insertUpdate,
  lastSuccessfulUpdate,
  type LatestOf,
  loadReadPins,
  loadUpdates,
  lockReadPins,
  readableUpdates,
  saveOutcome,
  saveReadPins,
  type UpdateRow,
  updatesInRun,
  updatesLastSeenBy,
  updatesOfAttempts,
  updatesWithIds,
  renameInUpdates,
} from './update.store.js';
