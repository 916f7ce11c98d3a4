import { TidegateError } from '@tidegate/core';
import type { SparkLink } from './thrift.link.js';

/** By Spark's error class, the code that DuckDB's translation gives to the same fault. */
const CODES: [RegExp, string][] = [
  [/^CAST_INVALID_INPUT|^CAST_OVERFLOW/, 'cast_failed'],
  [/DIVIDE_BY_ZERO|REMAINDER_BY_ZERO/, 'divide_by_zero'],
  [/OVERFLOW|OUT_OF_RANGE/, 'overflow'],
  [/^SCALAR_SUBQUERY_TOO_MANY_ROWS|^USER_RAISED/, 'invalid_value'],
];

/** Restates what Spark said, without its stack and the generated SQL. */
export function explainFailure(text: string, { name, secrets }: SparkLink): TidegateError {
  const classed = [...text.matchAll(/\[([A-Z][A-Z_\d.]+)\] ([^]*?)\s*SQLSTATE: (\w{5})/g)];
  // A failed write wraps the failure of the query.
  const [, kind = '', said, state = ''] = classed.find(([, each]) => each !== 'TASK_WRITE_FAILED') ?? [];
  const first = said?.replace(/^[^]*\[[A-Z][A-Z_\d.]+\] /, '') ?? text.replace(/^[^]*?Error running query: /, '');
  const reason = secrets
    .mask(first.split('\n')[0] ?? '')
    .replace(/ (?:If necessary set|Use `try_\w+` to tolerate)[^]*/, '')
    .slice(0, 600);
  const details = { withoutValues: `Spark, at the connection ${name}, gave the error ${kind || 'of a failed job'}.` };
  if (/^(?:PATH_NOT_FOUND|FAILED_READ_FILE.FILE_NOT_EXIST)/.test(kind))
    return new TidegateError('spark_failed', `${reason} ${SAME_PATHS}`);
  const code =
    CODES.find(([pattern]) => pattern.test(kind))?.[1] ??
    (state.startsWith('22') ? 'invalid_value' : /^(?:42|0A)/.test(state) ? 'unsupported_on_spark' : 'spark_failed');
  return new TidegateError(code, `Spark says: ${reason}`, details);
}

export const SAME_PATHS =
  'Each machine of the cluster must see the lake and the data roots at the paths that the worker does.';
