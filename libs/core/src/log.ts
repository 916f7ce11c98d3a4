import { type ErrorReporter, explainDiskError, messageOf, TidegateError } from './errors.js';
import type { Secrets } from './secrets.js';

export type LogFields = Readonly<Record<string, string | number | null | undefined>>;

export type Log = (level: 'info' | 'warn' | 'error', message: string, fields?: LogFields) => void;

/** One line for each entry, on standard error. Callers give it ids and counts, and never a row's values. */
export function createLog(format: 'json' | 'text', secrets: Secrets): Log {
  return (level, message, fields = {}) => {
    const time = new Date().toISOString();
    const mask = (value: unknown) => (typeof value === 'string' ? secrets.mask(value) : value);
    const { stack, run_id } = fields;
    const text = [
      level === 'error' && `${time} `,
      level === 'warn' && 'warning: ',
      message,
      run_id && ` (run ${run_id})`,
      stack && `\n${stack}`,
    ];
    const line =
      format === 'json'
        ? JSON.stringify({ time, level, message, ...fields }, (_, value: unknown) => mask(value))
        : secrets.mask(text.filter(Boolean).join(''));
    process.stderr.write(`${line}\n`);
  };
}

/** An outage makes every duty fail in every pass, so one error is logged once in this time. */
const REPEAT_MS = 10_000;

export function reportTo(log: Log): ErrorReporter {
  const logged = new Map<string, number>();
  return (doing, thrown, fields) => {
    const error = explainDiskError(thrown);
    const known = error instanceof TidegateError ? error : undefined;
    const message = `Error while ${doing}: ${known?.details.withoutValues ?? messageOf(error)}`;
    const [key, now] = [JSON.stringify([message, fields]), performance.now()];
    for (const [each, at] of logged) if (now - at > REPEAT_MS) logged.delete(each);
    if (logged.has(key)) return;
    logged.set(key, now);
    const frames = error instanceof Error && !known ? error.stack?.match(/^ +at .*/gm) : undefined;
    log('error', message, { ...fields, code: known?.code, stack: frames?.join('\n') });
  };
}
