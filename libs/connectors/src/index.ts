export type { Shape, SourceAccess, SourceRuntime } from './connector.js';
export {
  type CheckedSource,
  checkSource,
  connectorOf,
  isSourceCall,
  isSourceKind,
  SOURCE_KINDS,
  type SourceKind,
} from './connector.registry.js';
export { matchColumns } from './files/columns/column.matcher.js';
export { groupAlike, requireOverlap } from './files/columns/file.groups.js';
export type { Survey } from './files/columns/file.survey.js';
export { folderTexts, withoutPatterns } from './files/columns/folder.values.js';
export { discoverColumns } from './files/columns/schema.discovery.js';
export { textCanWiden, WIDER_TEXT_TYPES } from './files/columns/type.drift.js';
export { WIDENING_MODE } from './files/common.options.js';
export { DataRoots } from './files/data.roots.js';
export { withoutCompression } from './files/file.compression.js';
export { FileLedger, type LoadedFile, originOf } from './files/file.ledger.js';
export { isOfTable, type ListedFile, listFiles } from './files/file.lister.js';
export { notesOn, someNames } from './files/file.notes.js';
export { openFiles } from './files/file.opener.js';
export { type FileSource, readFileSource } from './files/file.options.js';
export { fixedStartOf, mayOverlap, type SourceComparison } from './files/file.overlap.js';
export { listsOf, piecesOf, piecesWithin } from './files/file.pieces.js';
export { fileShape } from './files/file.shape.js';
export {
  DATE_LIKE,
  type Finding,
  findingSql,
  isOddFinding,
  newCsvColumns,
  NUMBER_LIKE,
} from './files/formats/csv/csv.columns.js';
export { csvGroups, csvNames, separatorOf } from './files/formats/csv/csv.groups.js';
export type { CsvLayout } from './files/formats/csv/csv.layout.js';
export { LINE_TOO_LONG } from './files/formats/csv/csv.tidier.js';
export { type FileFormat, formatNamedBy, formatOf } from './files/formats/format.registry.js';
export {
  neededParquetTypes,
  newParquetColumns,
  readAs,
  type TypedFiles,
} from './files/formats/parquet/parquet.columns.js';
export { globMatcher, splitGlob } from './files/glob.pattern.js';
export { SourceFile } from './files/source.file.js';
export { listSource } from './files/source.lister.js';
export {
  ANY_DATE,
  ANY_NUMBER,
  CODE_LIKE,
  type DecimalMark,
  NUMBER_WITH,
  SHORT_YEAR,
  SPACE,
  twoWays,
  UNORDERED_DATE,
} from './files/values/odd.patterns.js';
export {
  CODE_WITH_E,
  DAY,
  isDeclared,
  isRescued,
  NUMBER,
  PLAIN_NUMBER,
  PLAIN_WHOLE,
  SPECIAL_FLOATS,
  timePatterns,
  WHOLE,
  zonedTimePattern,
} from './files/values/plain.patterns.js';
export {
  type DateCounts,
  type DateOrder,
  type NumberCounts,
  spellDates,
  type Spelling,
  spellNumbers,
} from './files/values/spelling.policy.js';
export {
  linkTo,
  lineageAddressOf,
  partsOfTableName,
  type PostgresLink,
  tableIdentity,
} from './postgres/postgres.address.js';
export { POSTGRES_TABLE, POSTGRES_TABLE_RULE } from './postgres/postgres.options.js';
export type { ImportPaths, PostgresCopy } from './postgres/postgres.reader.js';
export { exportToPostgres, realTableOf } from './postgres/postgres.sink.js';
export { isPlainArray } from './postgres/postgres.types.js';
export type { ExportOutcome, KeyedChanges, PostgresExport } from './postgres/postgres.writer.js';
export { type Command, type CommandEnd, programNotAllowed } from './programs/program.source.js';
export { type CopyOptions, Scratch } from './scratch.js';
export { type Discovery, type FilesData, SCHEMA_CHANGES, type SchemaChange, type SourceData } from './source.data.js';
export type { BatchFacts, PlannedFiles, SourcePlanner, StateFile, StoredCursor } from './source.planner.js';
export { LOAD_ON_DUCKDB } from './spark.refusal.js';
