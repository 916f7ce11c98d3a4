import { counted, listed, shortName } from '@tidegate/core';
import type { WaiverNote } from '@tidegate/gates';
import type { FlowReport } from '@tidegate/pipelines';
import type { RunView, TaskView } from '@tidegate/runs';
import { formatItems, formatTexts } from './item.formatter.js';
import { nextStepSection } from './next-step.formatter.js';
import { ruleCells } from './rule.formatter.js';
import { formatRows, formatTable } from './table.formatter.js';
import { formatCount, formatDuration, formatState, formatTime, indent, printable, styled } from './text.js';

const SHOWN_ROWS = 10;

type Attempt = TaskView['attempts'][number];

/**
 * A run's summary: what each table got and then, at the end where it is seen first, what went wrong and what to type.
 */
export function formatRun(run: RunView, command: string): string {
  const failed = run.tasks.filter(hasFailed);
  const sections = [
    [heading(run), ...headNotes(run).map(printable)],
    ...run.tasks.map(taskSection),
    ...failed.map((task) => failureSection(task, run, command)),
    heldBackSection(run),
    nextStepSection(run, failed, command),
  ];
  return sections
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join('\n'))
    .join('\n\n');
}

const hasRun = ({ state }: TaskView) => !['BLOCKED', 'UPSTREAM_FAILED', 'EXCLUDED'].includes(state);
const hasFailed = ({ state, error }: TaskView) =>
  state === 'FAILED' || state === 'TIMED_OUT' || (state === 'EXCLUDED' && error?.code === 'validation_failed');

function heading({ id, job, state, repairs, started_at, ended_at }: RunView): string {
  const title = `Run ${styled('bold', id)} of ${job}: ${formatState(state)}`;
  if (repairs > 0) return `${title}, after ${counted(repairs, 'repair')}`;
  return ended_at ? `${title} in ${formatDuration(started_at, ended_at)}` : title;
}

function headNotes({ trigger, started_by, scheduled_for, waiting_for, note, trace_id }: RunView): string[] {
  const notes: string[] = [];
  if (trigger !== 'manual') {
    const slot = scheduled_for ? `, for ${formatTime(scheduled_for)} UTC` : '';
    notes.push(`Started by ${started_by}${slot}.`);
  }
  if (waiting_for) notes.push(`It waits for ${waiting_for}.`);
  if (note !== null) notes.push(note);
  if (trace_id) notes.push(`Its trace is ${trace_id}.`);
  return notes;
}

function waiverLine({ dataset, rule, rows, by, reason }: WaiverNote): string {
  return printable(`${shortName(dataset)}.${rule} was waived by ${by}, to ${rows} its rows: ${reason}`);
}

function taskSection(task: TaskView): string[] {
  const last = hasRun(task) ? task.attempts.at(-1) : undefined;
  const facts = taskFacts(task, last);
  const title = `${styled('bold', task.key)}: ${formatState(task.state)}`;
  const head = facts.length > 0 ? `${title} (${facts.join(', ')})` : title;
  if (!last) return [head];
  const details = [
    ...formatTexts('With', task.parameters),
    ...formatTexts('Handed on', task.values),
    ...formatItems(task.items ?? []),
    ...inputWarnings(task).map((line) => styled('yellow', line)),
    ...earlierWrites(task, last),
    ...task.flows.flatMap((flow) => flowLines(flow, task.kind)),
  ];
  return [head, ...indent(details)];
}

/** The short facts in brackets after a task's state. `last` is the task's last attempt, if it has run. */
function taskFacts(task: TaskView, last: Attempt | undefined): string[] {
  const facts: string[] = [];
  if (last) {
    if (last.started_at) facts.push(formatDuration(last.started_at, last.ended_at));
    if (last.number > 1) facts.push(`attempt ${last.number}`);
    if (last.engine === 'spark')
      facts.push(last.spark_application_id ? `on Spark, ${printable(last.spark_application_id)}` : 'on Spark');
    if (last.outcome !== null) facts.push(`outcome: ${last.outcome}`);
  }
  if (task.waiting_for) facts.push(`waiting for ${task.waiting_for}`);
  else if (last?.child_run_id) facts.push(`run ${last.child_run_id}`);
  return facts;
}

/** Says which inputs were read at an older version than their newest, and which waivers their passes rest on. */
function inputWarnings({ inputs }: TaskView): string[] {
  const olderVersions: string[] = [];
  const waived = new Set<string>();
  for (const { table, version, newest_version, held_by, waivers } of inputs) {
    if (held_by && version < newest_version) {
      olderVersions.push(
        `Read ${shortName(table)} at version ${version}, from the last pass of ${held_by.gate} (run ${held_by.run_id}). Version ${newest_version} has not passed.`,
      );
    }
    for (const waiver of waivers) waived.add(`It read through a pass that rests on a waiver: ${waiverLine(waiver)}`);
  }
  return [...olderVersions, ...waived];
}

/** Says what the earlier attempts of the same repair had committed, which the last attempt's counts leave out. */
function earlierWrites({ attempts }: TaskView, last: Attempt): string[] {
  const earlier = attempts.filter((attempt) => attempt !== last && attempt.repair === last.repair);
  return earlier.flatMap(({ number, flows }) => {
    const committed = flows.filter(({ version }) => version !== null);
    return committed.map(
      ({ rows_written, dataset }) =>
        `Attempt ${number} had already written ${counted(rows_written, 'row')} to ${shortName(dataset)}.`,
    );
  });
}

function flowLines(flow: FlowReport, kind: TaskView['kind']): string[] {
  const isExported = kind === 'export' && flow.state === 'SUCCESS';
  const result = isExported ? `${counted(flow.rows_written, 'row')} written` : flowResult(flow);
  const ruleRows = flow.expectations.filter(({ status }) => status !== 'not_evaluated').map(ruleCells);
  const notes = [...flow.notes];
  if (flow.refresh) {
    const { technique, reason, rows_read } = flow.refresh;
    const amount = rows_read > 0 ? `, from ${counted(rows_read, 'row')}` : '';
    notes.unshift(`Refresh: ${technique}${amount}. ${reason}`);
  }
  if (flow.rows_erased > 0) notes.push(`Left out ${counted(flow.rows_erased, 'row')} with an erased value.`);
  if (flow.rows_rescued > 0) {
    const ending = flow.rescued_example ? `, such as ${flow.rescued_example.slice(0, 300)}` : '.';
    notes.push(
      `${counted(flow.rows_rescued, 'row')} had values that don't fit their columns, and are NULL there${ending}`,
    );
  }
  const details = [
    ...formatTable(undefined, ruleRows, [3, 4]),
    ...notes.map(printable),
    ...flow.waivers.map(waiverLine),
  ];
  return [`${shortName(flow.dataset)}: ${result}`, ...indent(details)];
}

function flowResult(flow: FlowReport): string {
  const { state, version, unchanged, rows_in, rows_written, rows_dropped, files_read } = flow;
  if (unchanged) return 'unchanged';
  const input = `${counted(rows_in, 'row')} in${files_read > 0 ? ` from ${counted(files_read, 'file')}` : ''}`;
  if (state === 'FAILED') return `${rows_in > 0 ? `${input}, ` : ''}${styled('red', 'failed')}, and left as it was`;
  if (state !== 'SUCCESS') return state.toLowerCase();
  if (version === null) return 'nothing new';
  return `${input}, ${formatCount(rows_written)} written, ${formatCount(rows_dropped)} dropped`;
}

function failureSection({ key, error, flows }: TaskView, run: RunView, command: string): string[] {
  const failed = flows.filter((flow) => flow.error);
  const causes =
    failed.length > 0
      ? failed.flatMap((flow) => flowFailure(flow, `${command} runs ${run.id} --json`))
      : [printable(error?.message ?? '')];
  return [styled('red', `Why ${key} failed [${error?.code ?? ''}]`), ...indent(causes)];
}

function flowFailure({ error, expectations, offending_rows }: FlowReport, moreCommand: string): string[] {
  const broken = expectations.filter(({ status }) => status === 'failed');
  const rules = broken.map(({ name, condition }) => printable(`${name} expects: ${condition.replace(/\s+/g, ' ')}`));
  const rows = offending_rows
    ? formatRows({ ...offending_rows, rows: offending_rows.rows.slice(0, SHOWN_ROWS) }, 40)
    : [];
  const hiddenCount = (offending_rows?.rows.length ?? 0) - SHOWN_ROWS;
  if (hiddenCount > 0) rows.push(`(${hiddenCount} more are on record: ${moreCommand})`);
  return [...messageLines(error), ...rules, ...indent(rows)];
}

/** A program's failure has lines of its log. Each is marked, so that none can pass for a line of the summary. */
function messageLines(error: FlowReport['error']): string[] {
  if (error?.code !== 'program_failed') return [printable(error?.message ?? '')];
  return error.message.split('\n').map((line, index) => (index > 0 ? '| ' : '') + printable(line));
}

function heldBackSection({ tasks }: RunView): string[] {
  const held = tasks.filter(({ state }) => state === 'UPSTREAM_FAILED').map(({ key }) => key);
  return held.length > 0 ? [`${styled('yellow', 'Held back:')} ${listed(held)} did not run, and changed nothing.`] : [];
}
