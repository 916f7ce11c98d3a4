import { backfillCommand, type Failure, quoteArgument, shortName } from '@tidegate/core';
import type { RunView, TaskView } from '@tidegate/runs';
import { formatTime, printable } from './text.js';

/** The codes of failures that a repair meets again, unless the change that caused them is undone. */
const LASTING_FAILURES = ['needs_full_refresh', 'input_unfit'];

const REPAIR_ADVICE = 'Once the cause is mended, repair the run:';

/** The lines that say what to type next. `failed` are the run's failed tasks, and `command` is how to call Tidegate. */
export function nextStepSection(run: RunView, failed: readonly TaskView[], command: string): string[] {
  const repairCommand = `  ${command} repair ${run.id}`;
  if (run.state === 'CANCELED') return ['To go on with it:', repairCommand];
  if (run.state !== 'FAILED') return [];

  const waive = waiveFlags(failed);
  if (waive.length > 0) {
    return [
      ...repairWindow(run),
      REPAIR_ADVICE,
      repairCommand,
      'Or override the rules for just these rows, with --rows accept or quarantine:',
      printable(`${repairCommand} ${waive.join(' ')} --rows accept --reason TEXT`),
    ];
  }

  const failures = failed
    .flatMap(({ error, flows }) => [error, ...flows.map((flow) => flow.error)])
    .filter((each) => each !== null);
  const earlierRuns = new Set(failures.flatMap(({ repair_runs = [] }) => repair_runs));
  if (earlierRuns.size > 0)
    return ['First repair the runs that failed before:', ...[...earlierRuns].map((id) => `  ${command} repair ${id}`)];

  const [backfill] = failures.flatMap((failure) => failure.backfill ?? []);
  if (backfill)
    return [
      'Make the stale dates again:',
      printable(`  ${backfillCommand(backfill).replace('tidegate', () => command)}`),
    ];

  const [retract] = failures.flatMap((failure) => failure.retract ?? []);
  if (retract) {
    const load = retract.loaded_in === undefined ? '' : ` --loaded-in ${retract.loaded_in}`;
    const flags = `${quoteArgument(shortName(retract.table))} --file ${quoteArgument(retract.file)}${load} --reason TEXT`;
    return ['Take the file out, and repair the run:', printable(`  ${command} retract ${flags}`), repairCommand];
  }

  const needingRefresh = failures.filter(({ full_refresh }) => full_refresh);
  if (needingRefresh.length === 0) return [REPAIR_ADVICE, repairCommand];
  const refreshCommand = printable(`  ${command} ${fullRefreshArguments(run, needingRefresh)}`);
  if (!needingRefresh.every(({ code }) => LASTING_FAILURES.includes(code)))
    return [REPAIR_ADVICE, repairCommand, 'Or, if the change is meant, rebuild from all the input:', refreshCommand];
  const lines = ['Rebuild from all the input:', refreshCommand];
  if (needingRefresh.every(({ code }) => code === 'needs_full_refresh'))
    lines.push('Or, if an edit caused this, undo it and repair the run:', repairCommand);
  return lines;
}

/** The command and flags of the full refresh that these failures ask for. If they name several jobs, the first is taken. */
function fullRefreshArguments(run: RunView, failures: readonly Failure[]): string {
  const job = failures[0]?.job ?? run.job;
  const tables = failures
    .filter((failure) => (failure.job ?? run.job) === job)
    .flatMap(({ full_refresh = [] }) => full_refresh);
  const flags = [...new Set(tables)].map((table) => `--full-refresh ${quoteArgument(shortName(table))}`);
  const losesRows = failures.some(({ needs_force, code }) => needs_force ?? code === 'source_files_missing');
  if (losesRows) flags.push('--force');
  if (job !== run.job) return ['run', job, ...flags].join(' ');
  // A new run could need the same waivers again, and its repair would then not be forced. But a repair rebuilds no input.
  const isOfOwnTables = failures.every(({ code }) => code !== 'input_unfit');
  if (run.waivers.length > 0 && isOfOwnTables) return ['repair', run.id, ...flags].join(' ');

  const { run_date: date, ...parameters } = run.parameters;
  const isOfOtherDay = date !== undefined && run.scheduled_for === null && !run.created_at.startsWith(date);
  if (isOfOtherDay) flags.push(`--date ${date}`);
  const values = Object.entries(parameters).map(([name, value]) => `--param ${quoteArgument(`${name}=${value}`)}`);
  return ['run', job, ...values, ...flags].join(' ');
}

function waiveFlags(failed: readonly TaskView[]): string[] {
  return failed
    .flatMap(({ flows }) => flows)
    .flatMap(({ dataset, expectations }) =>
      expectations
        .filter(({ status }) => status === 'failed')
        .map(({ name }) => `--waive ${quoteArgument(`${shortName(dataset)}.${name}`)}`),
    );
}

function repairWindow({ repair_until }: RunView): string[] {
  if (!repair_until || Date.parse(repair_until) <= Date.now()) return [];
  return [
    `Until ${formatTime(repair_until)} UTC, a server that watches the job holds its alerts, and repairs it with new files.`,
  ];
}
