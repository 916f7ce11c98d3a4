export { boundsSql, type ColumnRange, hasRange, rangeOf, rangesOfCells } from './column.range.js';
export { CHECKPOINT_SCHEMA, checkpointActions } from './delta.log.js';
export { lakeAhead, type LogFault } from './delta.publisher.js';
export type { Damage, FileRole } from './entities/table-file.entity.js';
export { type CheckDepth, DAMAGE_IN_WORDS, howToMend, PUT_BACK, wasWrittenSinceCheck } from './file.checker.js';
export { stageFiles, type WrittenFile } from './file.stager.js';
export { LakeFolderModule } from './lake-folder.module.js';
export { batchFolderOf, type BatchPaths, LakeFolder, readBatchPath, revisedFolderOf } from './lake.folder.js';
export { LakeModule } from './lake.module.js';
export { Lake } from './lake.js';
export { netChange, type RowSet, type NetChange } from './net.change.js';
export {
  deletionOfPaths,
  filesOf,
  filesTouchedBetween,
  filesWithStatisticsOf,
  loggedFilesOf,
  markDeleted,
  type RemovedFile,
  removedFilesOf,
} from './stores/catalog.store.js';
export {
  filesCheckedLongestAgo,
  filesToCheckFirst,
  filesWithoutRanges,
  keptFilesOf,
  noteFileDamaged,
  sampleDamagedFiles,
  saveRanges,
  totalOfRequiredFiles,
} from './stores/file-check.store.js';
export {
  allTables,
  findLakeTable,
  forgetDeltaLogs,
  type LakeTable,
  noteDeltaCheckpoint,
  sampleDeltaLag,
  sampleTableRows,
  sampleTableTimes,
  timesOfLastChange,
} from './stores/lake-table.store.js';
export {
  arrivalsOf,
  type BatchVersion,
  countChangesAfter,
  countOperationsByPeople,
  type FileTotals,
  fileTotalsOf,
  lastBatchVersions,
  quarantineSummaries,
  type QuarantineSummary,
  rowsChangedBy,
  versionsBefore,
  everyRead,
  rowsPurgedFrom,
  allVersionsOf,
  hasEditsBetween,
  FROM_CURRENT_VERSIONS,
} from './stores/version-history.store.js';
export {
  expireVersions,
  expiryOfVersions,
  hasOnlyGrown,
  newestVersionsWrittenBy,
  type UnexpiredVersion,
  unexpiredVersions,
  versionsBetween,
  versionsNumbered,
  versionsSinceRebuild,
  versionsThatRead,
  versionsThatRemoveRows,
  wasRefreshedBy,
  type RemovingVersion,
  retractionsBetween,
} from './stores/version.store.js';
export { type Closure, type FileGroup, dataOfFiles, type TableData, someOfGroup, withMoreRows } from './table.data.js';
export {
  type CatalogFile,
  type DataFile,
  type FileCounts,
  type FileWithStatistics,
  isInVersion,
  nullCounts,
  rowsIn,
  servesShortcut,
  type StagedFile,
} from './table.file.js';
export {
  type Operation,
  type Retraction,
  operationBy,
  NOTHING_REVISED,
  type RevisedRows,
  OPERATIONS_BY_PEOPLE,
} from './table.operation.js';
export { type Part, TableStore, type TableSummary, versionExpired } from './table.store.js';
export {
  columnsOfRole,
  draftVersion,
  type DraftVersion,
  type TableVersion,
  type VersionContent,
  unchangedContent,
  isInEffect,
} from './table.version.js';
export { claimName, removeLeftFolder } from './retired.folders.js';
export {
  namesWithLeftFolders,
  renameLakeTable,
  markDropped,
  findRetiredName,
  takeLeftFolder,
  noteRenameCopy,
} from './stores/retired-name.store.js';
export {
  storedFilesOf,
  forgetEditsOfVersions,
  forgetRangesOfDeleted,
  expireVersionsWith,
  replaceFile,
} from './stores/purge.store.js';
