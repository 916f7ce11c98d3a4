import { type AlertEvent, messageOf, required, suggest, toMilliseconds } from '@tidegate/core';
import { toCutoff } from '../calendars/calendar.js';
import { readCron, readQuartz } from '../calendars/cron.reader.js';
import type { Findings } from '../findings.js';
import { sortByNeeds } from '../graph.js';
import type { DefinitionOf, Destination, JobBody } from '../project/definition.schema.js';
import type { FileTrigger, Job, Schedule, TableTrigger } from './job.js';
import { TaskLinker, type TaskScope } from './task.linker.js';

const DEFAULT_QUEUED_RUNS = 20;
const DEFAULT_SETTLE = '30s';

/** Checks a job and fills in its defaults. Whatever is wrong goes to `findings`. */
export function linkJob(
  definition: DefinitionOf<'job'>,
  scope: TaskScope,
  destinations: ReadonlyMap<string, Destination>,
  findings: Findings,
): Job {
  const { name, body } = definition;
  const linker = new TaskLinker(name, body, scope, findings);
  const tasks = new Map(Object.entries(body.tasks).map(([key, task]) => [key, linker.link(key, task)]));
  const { sorted, cycle } = sortByNeeds([...tasks.values()], (task) =>
    task.dependsOn.flatMap((key) => tasks.get(key) ?? []),
  );
  if (cycle) {
    const keys = cycle.map(({ key }) => key);
    const message = `In the job ${name}, ${keys.join(' depends on ')}. Remove one of these dependencies.`;
    findings.error('cycle', message, ['jobs', name, 'tasks', required(keys[0], 'a task on the cycle'), 'depends_on']);
  }

  const timezone = linkTimezone(definition, findings);
  return {
    name,
    description: body.description ?? null,
    tags: [...new Set(body.tags)],
    startsPaused: body.paused ?? false,
    parameters: new Map(Object.entries(body.parameters ?? {})),
    tasks: sorted,
    timezone,
    schedule: linkSchedule(definition, timezone, findings),
    onNewFiles: linkFileTrigger(definition),
    onTableUpdate: linkTableTrigger(definition, scope, findings),
    maxConcurrentRuns: body.max_concurrent_runs ?? 1,
    hasOwnRunLimit: body.max_concurrent_runs !== undefined,
    maxQueuedRuns: body.overlap === 'skip' ? 0 : (body.max_queued_runs ?? DEFAULT_QUEUED_RUNS),
    timeoutMs: body.timeout === undefined ? undefined : toMilliseconds(body.timeout),
    subscriptions: linkAlerts(['jobs', name], body.alerts, destinations, findings),
  };
}

function linkTimezone({ name, body }: DefinitionOf<'job'>, findings: Findings): string {
  const ofFileTrigger = body.on_new_files?.timezone;
  const timezone = body.schedule?.timezone ?? ofFileTrigger ?? 'UTC';
  if (ofFileTrigger !== undefined && ofFileTrigger !== timezone) {
    const message = `The job ${name} has two time zones. Keep the schedule's.`;
    findings.error('invalid_value', message, ['jobs', name, 'on_new_files', 'timezone']);
  }
  return timezone;
}

function linkSchedule({ name, body }: DefinitionOf<'job'>, timezone: string, findings: Findings): Schedule | undefined {
  const { schedule, deadline, overlap } = body;
  if (!schedule) {
    if (deadline) {
      const message = `The job ${name} has a deadline, and no schedule. Add one, or use "timeout".`;
      findings.error('invalid_value', message, ['jobs', name, 'deadline']);
    }
    return undefined;
  }
  const { cron, quartz, catch_up: catchUp = 'latest' } = schedule;
  if (catchUp === 'all' && overlap === 'skip') {
    const message = `The job ${name} would skip the very slots that it is to catch up on. Use overlap: queue.`;
    findings.error('invalid_value', message, ['jobs', name, 'overlap']);
  }
  try {
    const calendar = { cron: quartz === undefined ? readCron(cron ?? '') : readQuartz(quartz), timezone };
    return { calendar, catchUp, deadline: deadline === undefined ? undefined : toCutoff(deadline) };
  } catch (error) {
    const message = `The schedule "${quartz ?? cron ?? ''}" of the job ${name} can't be used. ${messageOf(error)}`;
    findings.error('invalid_schedule', message, ['jobs', name, 'schedule', quartz === undefined ? 'cron' : 'quartz']);
    return undefined;
  }
}

function linkFileTrigger({ body }: DefinitionOf<'job'>): FileTrigger | undefined {
  if (!body.on_new_files) return undefined;
  const { path, settle = DEFAULT_SETTLE, start, repair_until } = body.on_new_files;
  const repairUntil = repair_until === undefined ? undefined : toCutoff(repair_until);
  const onlyRepairsByDefault = Boolean(body.schedule && repairUntil);
  return { path, settleMs: toMilliseconds(settle), starts: start ?? !onlyRepairsByDefault, repairUntil };
}

function linkTableTrigger(
  { name, body }: DefinitionOf<'job'>,
  scope: TaskScope,
  findings: Findings,
): TableTrigger | undefined {
  if (!body.on_table_update) return undefined;
  const { tables, min_interval } = body.on_table_update;
  const found = tables.flatMap((written, index) => {
    const at = findings.locate(['jobs', name, 'on_table_update', 'tables', index]) ?? {
      file: `the job ${name}`,
      line: 1,
      column: 1,
    };
    const table = findings.attempt(() => scope.findTable(written, at));
    return table === undefined ? [] : [[table, at] as const];
  });
  return { tables: new Map(found), minIntervalMs: min_interval === undefined ? 0 : toMilliseconds(min_interval) };
}

/** The alert subscriptions of a job, or of a continuous pipeline. */
export function linkAlerts(
  [section, name]: ['jobs' | 'pipelines', string],
  alerts: JobBody['alerts'],
  destinations: ReadonlyMap<string, Destination>,
  findings: Findings,
): Job['subscriptions'] {
  const subscriptions = new Map<string, Job['subscriptions'][number]>();
  const kind = section === 'jobs' ? 'job' : 'pipeline';
  alerts?.forEach(({ events, to, include_rows }, index) => {
    to.forEach((destination, position) => {
      const found = destinations.get(destination);
      if (!found) {
        const message = `The ${kind} ${name} alerts "${destination}", which is not a destination. ${suggest(destination, destinations.keys())}`;
        findings.error('unknown_destination', message, [section, name, 'alerts', index, 'to', position]);
      }
      if (found?.pagerduty && events.includes('run_succeeded')) {
        const message = `${destination} would page someone for each run that succeeds. Send run_succeeded elsewhere.`;
        findings.error('invalid_value', message, [section, name, 'alerts', index, 'events']);
      }
      // An incident that was opened must be resolved, whether or not the job asks for that.
      const all: AlertEvent[] = found?.pagerduty ? [...events, 'recovered'] : events;
      for (const event of all) {
        const key = `${destination} ${event}`;
        const includeRows = [include_rows, found?.include_rows, subscriptions.get(key)?.includeRows].includes(true);
        subscriptions.set(key, { destination, event, includeRows });
      }
    });
  });
  return [...subscriptions.values()];
}
