// Each limit is far above real use, and keeps a mistake from using up a server's time or memory. docs/reference/limits.md lists them.

/** Characters in one SQL or YAML file. */
export const MAX_FILE_LENGTH = 2_000_000;
export const MAX_YAML_DEPTH = 50;
/** Tasks in one job. */
export const MAX_TASKS = 5000;
/** Items of one `for_each`. */
export const MAX_ITEMS = 1000;
/** Items of one `for_each` that run at once. */
export const MAX_ITEM_CONCURRENCY = 100;
/** The size of the values that one task hands on, as JSON. */
export const MAX_VALUES_KB = 64;

/** Bytes in one row of a CSV or JSON file. */
export const MAX_ROW_BYTES = 16 * 1024 * 1024;

/** Columns of a CSV file, or those found in JSON files, where each field of a nested object counts too. */
export const MAX_FILE_COLUMNS = 5000;

/** Levels of objects and arrays in a JSON row from which columns are inferred. */
export const MAX_JSON_DEPTH = 50;
/** Levels of arrays in a JSON row from which columns are inferred. Each doubles what DuckDB spends on the values below it. */
export const MAX_JSON_ARRAY_DEPTH = 10;

/** The size of a sample of offending rows, as JSON. */
export const MAX_SAMPLE_KB = 64;
/** Characters of one value in a sample of offending rows. */
export const MAX_SAMPLE_VALUE_LENGTH = 1000;

/** The size of the body of a request to the API. */
export const MAX_BODY_MB = 20;

/** The size of the rows in one query's answer, as JSON. */
export const MAX_RESULT_MB = 100;

/** How many files are read, hashed or synced side by side. */
export const FILES_AT_ONCE = 8;

/** The time that a pattern with look-around or the like may take for one block of 2,048 rows. The process waits meanwhile. */
export const MAX_PATTERN_SECONDS = 2;

/** Dates in one backfill, which is ten years of days. */
export const MAX_BACKFILL_DATES = 3660;

/** Values in one erasure. */
export const MAX_ERASED_VALUES = 10_000;

/** Rows in one fixture of a test, and in the table that a test compares. */
export const MAX_TEST_ROWS = 100_000;

/** The size of an Excel workbook once it is unpacked. */
export const MAX_WORKBOOK_MB = 1000;

/** The size of one file that is read as `binaryFile`, and so is one value. */
export const MAX_BINARY_FILE_MB = 100;

/** The size of the state that a program keeps between the batches of a stream. */
export const MAX_PROGRAM_STATE_KB = 1024;
