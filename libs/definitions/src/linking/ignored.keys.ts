import { type AlertEvent, nearest, shortName } from '@tidegate/core';
import { type Definitions, type PipelineDatasets, runsPrograms, tablesRead } from '../definitions.js';
import type { Findings } from '../findings.js';
import { withAncestors } from '../gates/gate.reach.js';
import type { Definition, DefinitionOf, Destination, JobBody, Target } from '../project/definition.schema.js';
import type { Path } from '../project/schema.issues.js';

export const NO_EFFECT = 'no_effect';

/** Warns that the key at this path has no effect. `why` ends the sentence. */
type Warn = (path: Path, why: string) => void;

interface Linked extends Pick<Definitions, 'datasets' | 'views'> {
  pipelines: ReadonlyMap<string, PipelineDatasets>;
  jobs: ReadonlyMap<string, JobBody>;
  destinations: ReadonlyMap<string, Destination>;
}

/** Warns of the keys that are valid, and that do nothing beside the other keys of their definition. */
export function warnOfIgnoredKeys(all: readonly Definition[], linked: Linked, findings: Findings): void {
  for (const definition of all) {
    const { kind, name } = definition;
    const warn: Warn = (path, why) => {
      const message = `In the ${kind} ${name}, ${path.join('.')} has no effect ${why}.`;
      findings.warn(NO_EFFECT, message, [`${kind}s`, name, ...path]);
    };
    if (definition.kind === 'job') checkJob(definition.body, linked, warn);
    if (definition.kind === 'pipeline') checkPipeline(definition, linked, warn);
    if (definition.kind === 'connection' && definition.body.tls === false && definition.body.ca !== undefined)
      warn(['ca'], 'with tls: false');
  }
}

function checkJob(job: JobBody, linked: Linked, warn: Warn): void {
  if (job.overlap === 'skip' && job.max_queued_runs !== undefined)
    warn(['max_queued_runs'], 'with overlap: skip, which queues no run');
  if (job.on_new_files?.start === false && job.on_new_files.repair_until === undefined)
    warn(['on_new_files'], 'with start: false and no repair_until');
  for (const [key, task] of Object.entries(job.tasks)) {
    if (task.retry_delay !== undefined && task.retries === undefined)
      warn(['tasks', key, 'retry_delay'], 'without retries');
    const pipeline = task.pipeline === undefined ? undefined : linked.pipelines.get(task.pipeline);
    // A program gets every parameter, in its environment.
    if (!pipeline || runsPrograms(pipeline)) continue;
    for (const name of Object.keys(task.parameters ?? {}).filter((each) => !pipeline.parameters.includes(each)))
      warn(['tasks', key, 'parameters', name], `since the SQL of ${pipeline.name} has no :${name}`);
  }
  checkAlerts(job, linked, warn);
}

function checkPipeline({ name, body: { settings } }: DefinitionOf<'pipeline'>, linked: Linked, warn: Warn): void {
  // An engine that is given may be a variable, which another target sets to spark.
  if (settings.connection !== undefined && settings.engine === undefined) warn(['connection'], 'without engine: spark');
  checkAlerts(settings, linked, warn);

  const runningJobs = [...linked.jobs.values()].filter(({ tasks }) =>
    Object.values(tasks).some((task) => task.pipeline === name),
  );
  const events = [settings, ...runningJobs].flatMap(({ alerts = [] }) => alerts.flatMap((entry) => entry.events));
  if (settings.monitor && !events.includes('pass_rate_dropped'))
    warn(['monitor'], 'until a job that runs the pipeline alerts on pass_rate_dropped');

  const pipeline = linked.pipelines.get(name);
  const ownViews = [...linked.views].filter(([, { inputs }]) => inputs[0]?.views?.at(-1)?.pipeline === name);
  const ownTables = pipeline?.datasets.map(({ table }) => table) ?? [];
  const readByViews = ownViews.flatMap(([view, query]) => [view, ...tablesRead({ query })]);
  const upstream = withAncestors(linked, [...ownTables, ...readByViews]);
  for (const table of pipeline?.unchecked ?? []) {
    const isUsed = upstream.has(table);
    if (!isUsed) warn(['unchecked'], `for ${shortName(table)}, which is not a table that the pipeline reads`);
  }
}

function checkAlerts(
  owner: Pick<JobBody, 'alerts' | 'schedule' | 'deadline'>,
  { destinations }: Linked,
  warn: Warn,
): void {
  const lacking = new Map<AlertEvent, string>();
  if (!owner.schedule) lacking.set('schedule_missed', 'a schedule');
  if (!owner.deadline) lacking.set('deadline_missed', 'a deadline');
  owner.alerts?.forEach(({ events, to, include_rows }, index) => {
    for (const [event, needed] of lacking)
      if (events.includes(event)) warn(['alerts', index, 'events'], `for ${event}, which needs ${needed}`);
    for (const name of to)
      if (include_rows === false && destinations.get(name)?.include_rows)
        warn(['alerts', index, 'include_rows'], `for ${name}, whose own include_rows gives it rows in every alert`);
  });
}

export function warnOfIgnoredTokens(targets: Readonly<Record<string, Target>>, findings: Findings): void {
  for (const [name, { token, url }] of Object.entries(targets)) {
    if (token === undefined || url !== undefined) continue;
    const message = `The token of the target ${name} has no effect without its url. Add that, or set TIDEGATE_TOKEN.`;
    findings.warn(NO_EFFECT, message, ['targets', name, 'token']);
  }
}

/** Warns of variables that nothing uses, since a misspelt name leaves the variable that was meant at its default. `texts` are all that can refer to a variable. */
export function warnOfUnusedVariables(
  given: readonly { name: string; path?: Path }[],
  texts: readonly string[],
  findings: Findings,
): void {
  if (given.length === 0) return;
  const used = new Set(
    texts.flatMap((text) => [...text.matchAll(/\$\{([^${}\n]*)\}/g)].flatMap((match) => match[1] ?? [])),
  );
  for (const { name, path } of given.filter((each) => !used.has(each.name))) {
    const meant = nearest(name, used);
    const hint = meant === undefined ? '' : ` Did you mean "${meant}"?`;
    findings.warn(NO_EFFECT, `The variable "${name}" has no effect, since nothing uses \${${name}}.${hint}`, path);
  }
}
