// Each is far above real use, and keeps a mistake from using up a server's time or memory. docs/limits.md lists them.

/** Characters in one SQL or YAML file. */
export const MAX_FILE_LENGTH = 2_000_000;
export const MAX_YAML_DEPTH = 50;
export const MAX_TASKS = 5000;

/** Bytes in one row of a CSV or JSON file. */
export const MAX_ROW_BYTES = 16 * 1024 * 1024;

export const MAX_BODY_MB = 20;

/** Of the text in the rows of one query's answer. */
export const MAX_RESULT_MB = 100;
