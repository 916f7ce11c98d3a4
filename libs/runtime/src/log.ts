import { type ErrorReporter, explainDiskError, messageOf, type Secrets, TidegateError } from '@tidegate/core';
import { pino } from 'pino';
import { currentSpan } from './tracing/span.js';

export type LogFields = Readonly<Record<string, string | number | null | undefined>>;

export type Log = (level: 'info' | 'warn' | 'error', message: string, fields?: LogFields) => void;

/** An entry as the logger writes it, with the fields that the text format shows. */
interface Entry {
  time: string;
  level: string;
  message: string;
  run_id?: string | null;
  trace_id?: string;
  stack?: string;
}

/** Writes one line for each entry, to standard error. Callers give it ids and counts, and never a row's values. */
export function createLog(format: 'json' | 'text', secrets: Secrets): Log {
  const mask = (value: unknown) => (typeof value === 'string' ? secrets.mask(value) : value);
  const logger = pino(
    {
      base: null,
      messageKey: 'message',
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
      mixin: () => ({ trace_id: currentSpan()?.traceId, span_id: currentSpan()?.spanId }),
      redact: { paths: ['*'], censor: mask },
    },
    { write: (json) => process.stderr.write(format === 'json' ? json : asText(JSON.parse(json) as Entry)) },
  );
  return (level, message, fields = {}) => logger[level](fields, secrets.mask(message));
}

function asText({ time, level, message, run_id, trace_id, stack }: Entry): string {
  let text = message;
  if (level === 'error') text = `${time} ${text}`;
  if (level === 'warn') text = `warning: ${text}`;
  if (run_id) text += ` (run ${run_id})`;
  if (trace_id) text += ` (trace ${trace_id})`;
  if (stack) text += `\n${stack}`;
  return `${text}\n`;
}

/** An outage makes every duty fail in every pass, so one error is logged once in this time. */
const REPEAT_MS = 10_000;

export function reportTo(log: Log): ErrorReporter {
  const logged = new Map<string, number>();
  return (doing, thrown, fields) => {
    const error = explainDiskError(thrown);
    const known = error instanceof TidegateError ? error : undefined;
    const message = `Error while ${doing}: ${known?.details.withoutValues ?? messageOf(error)}`;
    const key = JSON.stringify([message, fields]);
    const now = performance.now();
    for (const [each, at] of logged) if (now - at > REPEAT_MS) logged.delete(each);
    if (logged.has(key)) return;
    logged.set(key, now);
    const frames = error instanceof Error && !known ? error.stack?.match(/^ +at .*/gm) : undefined;
    log('error', message, { ...fields, code: known?.code, stack: frames?.join('\n') });
  };
}
