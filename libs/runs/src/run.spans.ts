import type { Span, Tracing } from '@tidegate/runtime';
import type { AttemptRow } from './stores/attempt.store.js';
import type { RunRow } from './stores/run.store.js';

/**
 * Records the span that a run's attempts are traced under, and returns its `traceparent`. The span is only a moment long,
 * since no process stays with a run. Without a `cause`, as for a slot of a schedule, it begins a trace.
 */
export function traceStart(
  { tracing }: { tracing: Tracing },
  verb: 'run' | 'repair',
  { id, job, trigger, scheduled_for }: Pick<RunRow, 'id' | 'job' | 'trigger' | 'scheduled_for'>,
  cause: string | null | undefined,
): string | null {
  const attributes = {
    'tidegate.job': job,
    'tidegate.run_id': id,
    'tidegate.trigger': trigger,
    'tidegate.scheduled_for': scheduled_for?.toISOString(),
  };
  const span = tracing.start(`${verb} ${job}`, cause, { kind: 'producer', attributes });
  span?.end();
  return span?.traceparent ?? null;
}

/** Records how long an attempt was queued, and starts the span of its work. */
export function traceAttempt(tracing: Tracing, run: RunRow, attempt: AttemptRow): Span | undefined {
  const attributes = {
    'tidegate.job': run.job,
    'tidegate.run_id': run.id,
    'tidegate.task': attempt.task,
    'tidegate.attempt': attempt.number,
    'tidegate.pool': attempt.pool,
  };
  const queued = tracing.start(`queue ${attempt.task}`, run.traceparent, { attributes, startTime: attempt.created_at });
  queued?.end(attempt.started_at ?? undefined);
  const ofWork = {
    ...attributes,
    'tidegate.pipeline': attempt.pipeline ?? undefined,
    'tidegate.worker': attempt.worker ?? undefined,
  };
  return tracing.start(`task ${attempt.task}`, run.traceparent ?? queued?.traceparent, {
    kind: 'consumer',
    attributes: ofWork,
  });
}
