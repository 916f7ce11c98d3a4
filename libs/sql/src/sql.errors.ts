import { type Place, TidegateError } from '@tidegate/core';

export const syntaxError = (at: Place, message: string) => new TidegateError('syntax_error', message, { at });

/** SQL that Spark would refuse too. */
export const invalidSql = (at: Place, message: string) => new TidegateError('invalid_sql', message, { at });

/** SQL that may be right for Spark, but for which Tidegate can't promise Spark's result. */
export function unsupported(at: Place, what: string, fix = 'docs/sql.md lists what is.'): TidegateError {
  return new TidegateError('unsupported_sql', `${what} is not supported. ${fix}`, { at });
}
