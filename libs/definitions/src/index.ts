export { type Calendar, cutoffAfter, dateIn, nextSlot, slotsAfter } from './calendars/calendar.js';
export { FRESH_EVENTS } from './datasets/change.events.js';
export { changeChecksQuery } from './datasets/change.findings.js';
export { changeQuery, type DatasetShape, describeDataset } from './datasets/dataset.describer.js';
export { declaredShape } from './datasets/dataset.linker.js';
export {
  bindQuery,
  type BoundQuery,
  connectionOf,
  datasetQuery,
  type DatasetQuery,
  fileSourceOf,
  type Flow,
  hasKnownContents,
  hasTraces,
  type Input,
  inputName,
  isGivenToProgram,
  isOutside,
  type OutsideInput,
  runsProgram,
  type SystemInput,
  type TableInput,
  translateBound,
  writesStateFile,
} from './datasets/query.binder.js';
export { streamsDownstream, streamsTable, whyNeverRefreshed } from './datasets/refresh.protection.js';
export { adviseOnQuality } from './datasets/rule.advice.js';
export { SYSTEM_TABLES, type SystemTable } from './datasets/system.tables.js';
export { ALLOW_EMPTY_SNAPSHOT } from './datasets/table.properties.js';
export {
  CLOSURE_COLUMNS,
  type Dataset,
  type Definitions,
  type Export,
  type Pipeline,
  QUARANTINE_COLUMNS,
  quarantineColumns,
  quarantineShape,
  replacesRows,
  tablesRead,
  takesDeliveries,
  takesSnapshots,
} from './definitions.js';
export { Findings, type Locator } from './findings.js';
export { howToOptOut, readsAround, sharesGatedReader, tablesDownstreamOf, withAncestors } from './gates/gate.reach.js';
export { type GatedView, gatedViewsAmong, viewsAhead } from './gates/gated.views.js';
export { type ReadingDataset, UNGATED_INPUT, UngatedInputs } from './gates/ungated.inputs.js';
export { gatesBlindedByErasure, tablesWithSameSource, whyEditIsUnseen } from './gates/unseen.edit.js';
export { reachable } from './graph.js';
export { continuousJobName } from './jobs/continuous.linker.js';
export { keyColumnsOf } from './jobs/export.key.js';
export {
  type FileTrigger,
  graphOf,
  type Job,
  RUN_IF,
  type RunIf,
  type Schedule,
  stopsAtFailure,
  type Task,
  TASK_KINDS,
  type TaskKind,
  type Work,
} from './jobs/job.js';
export { linkDefinitions } from './linking/definitions.linker.js';
export { NO_EFFECT, warnOfUnusedVariables } from './linking/ignored.keys.js';
export { BROKEN_DEFINITION, describeBroken, keyOf, type Linked, linkStored } from './linking/stored.linker.js';
export {
  type Definition,
  type DefinitionOf,
  type Destination,
  destinationFields,
  jobSchema,
  nameSchema,
  pipelineSettingsSchema,
  type RuleBody,
  ruleSchema,
  type SparkConnection,
  textSchema,
  valuesSchema,
} from './project/definition.schema.js';
export { PROJECT_FILE } from './project/project.file.js';
export { checkProject, readProject } from './project/project.reader.js';
export { describeIssues, type Path } from './project/schema.issues.js';
export { chooseTarget, type NamedTarget, readTargets } from './project/target.reader.js';
export { type NumberKeeper, YamlFile } from './project/yaml.file.js';
export { applyKey, IDENTITY, isKeyType, keepsOrder } from './refresh/key.expression.js';
export type { QueryPart } from './refresh/linear.parts.js';
export { inputsNeededFor, whyNotLinear } from './refresh/linear.policy.js';
export type { MergePlan, StoredAggregate } from './refresh/merge.plan.js';
export { columnNamed, ROW_COUNT } from './refresh/partial.results.js';
export { describeRefresh, noSharedKey, type RefreshDescription, UNSTORED_ORDER } from './refresh/refresh.describer.js';
export { isRowWise } from './refresh/row-wise.policy.js';
export type { InputKey } from './refresh/slice.keys.js';
export {
  analyzeView,
  isRepeatableView,
  mayDependOnOrder,
  type SliceKey,
  type StoredOrder,
  type Technique,
  TECHNIQUES,
  type ViewAnalysis,
  whyNotReproducible,
} from './refresh/view.analysis.js';
export { lastGatesAmong, standInReader } from './gates/stand-in.reader.js';
export { concurrencyOf } from './jobs/for-each.checker.js';
export type { ForEach, ItemSource } from './jobs/job.js';
export { defaultsFor, pipelinesRunBy } from './jobs/job.pipelines.js';
export { triggerReaderOf } from './jobs/table.trigger.js';
export { fillReferences, referencesIn } from './jobs/task.values.js';
export { columnOriginsOf } from './datasets/column.origins.js';
export type { JobBody } from './project/definition.schema.js';
