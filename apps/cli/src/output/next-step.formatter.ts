import { shortName } from '@tidegate/core';
import type { RunView, TaskView } from '@tidegate/runs';
import { formatTime, printable, quoteArgument } from './text.js';

/** Failures that a repair meets again, unless the change that caused them is undone. */
const LASTING = ['needs_full_refresh', 'input_unfit'];

/** What to type next. `failed` are the run's tasks that failed. */
export function nextStepSection(run: RunView, failed: readonly TaskView[], command: string): string[] {
  if (run.state === 'CANCELED') return ['To go on with it:', `  ${command} repair ${run.id}`];
  if (run.state !== 'FAILED') return [];
  const failures = failed
    .flatMap(({ error, flows }) => [error, ...flows.map((flow) => flow.error)])
    .filter((each) => each !== null);
  const repairCommand = `  ${command} repair ${run.id}`;
  const repair = ['Once the cause is mended, repair the run:', repairCommand];

  const waive = waiveFlags(failed);
  if (waive.length > 0) {
    return [
      ...repairWindow(run),
      ...repair,
      'Or override the rules for just these rows, with --rows accept or quarantine:',
      printable(`${repairCommand} ${waive.join(' ')} --rows accept --reason TEXT`),
    ];
  }

  const earlierRuns = new Set(failures.flatMap(({ repair_runs = [] }) => repair_runs));
  if (earlierRuns.size > 0)
    return ['First repair the runs that failed before:', ...[...earlierRuns].map((id) => `  ${command} repair ${id}`)];

  const [retract] = failures.flatMap((failure) => failure.retract ?? []);
  if (retract) {
    const load = retract.loaded_in === undefined ? '' : ` --loaded-in ${retract.loaded_in}`;
    const flags = `${quoteArgument(shortName(retract.table))} --file ${quoteArgument(retract.file)}${load} --reason TEXT`;
    return ['Take the file out, and repair the run:', printable(`  ${command} retract ${flags}`), repairCommand];
  }

  const refreshing = failures.filter(({ full_refresh }) => full_refresh);
  if (refreshing.length === 0) return repair;
  const job = refreshing[0]?.job ?? run.job;
  const tables = refreshing
    .filter((each) => (each.job ?? run.job) === job)
    .flatMap(({ full_refresh = [] }) => full_refresh);
  const parameters = job === run.job ? Object.entries(run.parameters).filter(([name]) => name !== 'run_date') : [];
  const isLossy = refreshing.some(({ needs_force, code }) => needs_force ?? code === 'source_files_missing');
  const flags = [
    ...parameters.map(([name, value]) => `--param ${quoteArgument(`${name}=${value}`)}`),
    ...[...new Set(tables)].map((table) => `--full-refresh ${quoteArgument(shortName(table))}`),
    ...(isLossy ? ['--force'] : []),
  ];
  const refresh = printable(`  ${command} run ${job} ${flags.join(' ')}`);
  if (!refreshing.every(({ code }) => LASTING.includes(code)))
    return [...repair, 'Or, if the change is meant, rebuild from all the input:', refresh];
  const isEdit = refreshing.every(({ code }) => code === 'needs_full_refresh');
  const undo = isEdit ? ['Or, if an edit caused this, undo it and repair the run:', repairCommand] : [];
  return ['Rebuild from all the input:', refresh, ...undo];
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
