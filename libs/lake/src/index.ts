export { boundsSql, type ColumnRange, hasRange, rangeOf, rangesOfCells } from './column.range.js';
export { type StoredColumns, typesOfFile, wideningsOfTable, withNextColumns } from './column.types.js';
export { contentOfEntry } from './delta.entries.js';
export { CHECKPOINT_SCHEMA, checkpointActions } from './delta.log.js';
export { lakeAhead, type LogFault } from './delta.publisher.js';
export type { Damage, FileRole } from './entities/table-file.entity.js';
export { type CheckDepth, DAMAGE_IN_WORDS, howToMend, PUT_BACK, wasWrittenSinceCheck } from './file.checker.js';
export { stageFiles, type WrittenFile } from './file.stager.js';
export { LakeFolderModule } from './lake-folder.module.js';
export { batchFolderOf, type BatchPaths, LakeFolder, readBatchPath, revisedFolderOf } from './lake.folder.js';
export { Lake } from './lake.js';
export { LakeModule } from './lake.module.js';
export { netChange, type NetChange, type RowSet } from './net.change.js';
export { logEveryVersion, logPassedVersion, restartLog } from './passed.log.js';
export { claimName, removeLeftFolder } from './retired.folders.js';
export {
  deletionOfPaths,
  filesOf,
  filesTouchedBetween,
  filesWithStatisticsOf,
  hasChangedRows,
  loggedFilesOf,
  markDeleted,
  type RemovedFile,
  removedFilesOf,
} from './stores/catalog.store.js';
export { versionsInPassedLogs } from './stores/delta-entry.store.js';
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
  forgetDeltaCheckpoint,
  forgetDeltaLogs,
  type LakeTable,
  lockLakeTable,
  noteDeltaCheckpoint,
  sampleDeltaLag,
  sampleTableRows,
  sampleTableTimes,
  tablesWithoutFirstCheckpoint,
  timesOfLastChange,
} from './stores/lake-table.store.js';
export {
  expireVersionsWith,
  forgetEditsOfVersions,
  forgetRangesOfDeleted,
  replaceFile,
  storedFilesOf,
} from './stores/purge.store.js';
export {
  findRetiredName,
  markDropped,
  namesWithLeftFolders,
  noteRenameCopy,
  renameLakeTable,
  takeLeftFolder,
} from './stores/retired-name.store.js';
export {
  allVersionsOf,
  arrivalsOf,
  type BatchVersion,
  countChangesAfter,
  countOperationsByPeople,
  everyRead,
  type FileTotals,
  fileTotalsOf,
  FROM_CURRENT_VERSIONS,
  hasEditsBetween,
  lastBatchVersions,
  quarantineSummaries,
  type QuarantineSummary,
  rowsChangedBy,
  rowsPurgedFrom,
  versionsBefore,
} from './stores/version-history.store.js';
export {
  expireVersions,
  expiryOfVersions,
  hasOnlyGrown,
  newestVersionsWrittenBy,
  type RemovingVersion,
  retractionsBetween,
  typesEverOf,
  type UnexpiredVersion,
  unexpiredVersions,
  versionsBetween,
  versionsNumbered,
  versionsSinceRebuild,
  versionsThatRead,
  versionsThatRemoveRows,
  wasRefreshedBy,
} from './stores/version.store.js';
export {
  type Closure,
  dataOfFiles,
  type FileGroup,
  someOfGroup,
  type TableData,
  typesInGroup,
  withMoreRows,
} from './table.data.js';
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
  NOTHING_REVISED,
  type Operation,
  operationBy,
  OPERATIONS_BY_PEOPLE,
  type Retraction,
  type RevisedRows,
} from './table.operation.js';
export { type Part, TableStore, type TableSummary, versionExpired } from './table.store.js';
export {
  columnsOfRole,
  draftVersion,
  type DraftVersion,
  isInEffect,
  type TableVersion,
  unchangedContent,
  type VersionContent,
} from './table.version.js';
