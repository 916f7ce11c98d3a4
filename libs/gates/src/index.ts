export { outcomeOf, needsWholeUpdate, partialOutcomeOf } from './pass.policy.js';
export { agreementOn, coveredTables, gatesCovering, isBuiltAroundGate, restsOnBrokenGate } from './passed.policy.js';
export {
  lastAgreedVersions,
  lastPassedVersions,
  type PassedVersion,
  passedVersionAsOf,
  renameInPassedVersions,
  savePassedVersion,
} from './passed.store.js';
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
  lastSuccessfulUpdates,
  type LatestOf,
  loadReadPins,
  loadUpdates,
  lockReadPins,
  readableUpdates,
  saveOutcome,
  saveReadPins,
  type SucceededUpdate,
  type UpdateRow,
  updatesInRun,
  updatesLastSeenBy,
  updatesOfAttempts,
  updatesWithIds,
  renameInUpdates,
} from './update.store.js';
