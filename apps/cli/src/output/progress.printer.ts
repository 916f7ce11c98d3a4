import { counted, shortName } from '@tidegate/core';
import type { FlowReport } from '@tidegate/pipelines';
import type { RunView, TaskView } from '@tidegate/runs';
import { formatPairs } from './item.formatter.js';
import { formatCount, formatDuration, formatState } from './text.js';

/** A wait for a worker is worth a line only once it lasts. */
const NOTABLE_WAIT_MS = 2000;

/** Prints each step of a run once, as it happens. On a terminal, a last line shows what is under way. */
export class ProgressPrinter {
  private readonly printedSteps = new Set<string>();
  /** The width of the column of task keys. */
  private readonly keyWidth: number;
  private hasPrintedRunWait = false;
  private hasStatusLine = false;

  constructor(
    private readonly stream: NodeJS.WriteStream,
    run: RunView,
  ) {
    this.keyWidth = Math.max(...run.tasks.map(({ key }) => key.length));
    stream.write(`${openingLine(run)}\n`);
  }

  /** Prints what has happened since the last call. */
  show(run: RunView): void {
    this.clear();
    if (run.waiting_for && !this.hasPrintedRunWait) {
      this.stream.write(`  waiting for ${run.waiting_for}\n`);
      this.hasPrintedRunWait = true;
    }
    for (const task of run.tasks) {
      for (const { id, text } of stepsOf(task, run.repairs)) {
        const stepKey = `${task.key} ${id}`;
        if (this.printedSteps.has(stepKey)) continue;
        this.printedSteps.add(stepKey);
        this.stream.write(`  ${task.key.padEnd(this.keyWidth)}  ${text}\n`);
      }
    }
    const running = run.tasks.filter(({ state }) => state === 'RUNNING').map(statusOf);
    if (!this.stream.isTTY || running.length === 0) return;
    this.stream.write(`  ... ${running.join(', ')}`.slice(0, (this.stream.columns || 80) - 1));
    this.hasStatusLine = true;
  }

  /** Erases the last line, which shows what is under way. */
  clear(): void {
    if (this.hasStatusLine) this.stream.write('\r\x1b[K');
    this.hasStatusLine = false;
  }
}

function openingLine({ id, job, repairs, tasks }: RunView): string {
  if (repairs === 0) return `Started the run ${id} of ${job}`;
  const repaired = tasks.filter((task) => task.waiting_for !== null || task.attempts.at(-1)?.repair === repairs);
  return `Repairing the run ${id} of ${job}: ${repaired.map(({ key }) => key).join(', ')}`;
}

function statusOf({ key, flows, attempts }: TaskView): string {
  const flow = flows.find(({ state }) => state === 'RUNNING');
  const subject = flow ? `${key}: ${shortName(flow.dataset)}` : key;
  return `${subject} (${formatDuration(attempts.at(-1)?.started_at, null)})`;
}

/** One line of progress. Its id stays the same from one view of the run to the next. */
interface Step {
  id: string;
  text: string;
}

/** What has happened to the task in this repair of its run. Repair 0 is the run's first execution. */
function* stepsOf(task: TaskView, repair: number): Generator<Step> {
  for (const attempt of task.attempts) {
    if (attempt.repair === repair) yield* stepsOfAttempt(task, attempt);
  }
  if (task.state === 'RUNNING' && task.waiting_for && !task.items)
    yield { id: task.waiting_for, text: `waiting for ${task.waiting_for}` };
  if (task.state === 'UPSTREAM_FAILED') yield { id: 'held', text: `${formatState(task.state)}, so it does not run` };
}

function* stepsOfAttempt(task: TaskView, attempt: TaskView['attempts'][number]): Generator<Step> {
  const { number, state, flows, error, created_at, started_at, ended_at } = attempt;
  const isWaitNotable = task.waiting_reason !== 'worker' || Date.now() - Date.parse(created_at) > NOTABLE_WAIT_MS;
  if (state === 'QUEUED' && task.waiting_for && isWaitNotable)
    yield { id: `${number} ${task.waiting_for}`, text: `waiting for ${task.waiting_for}` };
  if (started_at) yield { id: `${number} started`, text: number > 1 ? `started, attempt ${number}` : 'started' };
  for (const flow of flows) {
    if (flow.state === 'QUEUED' || flow.state === 'RUNNING') continue;
    yield { id: `${number} ${flow.dataset}`, text: `${shortName(flow.dataset)}: ${describe(flow, task.kind)}` };
  }
  // An item that an earlier attempt had done is no step of this one.
  const doneBefore = new Set(
    task.attempts
      .filter((each) => each.number < number)
      .flatMap(({ items }) => items ?? [])
      .map(({ run_id }) => run_id),
  );
  for (const { parameters, run_id, state: itemState } of attempt.items ?? []) {
    if (!itemState || itemState === 'QUEUED' || itemState === 'RUNNING' || doneBefore.has(run_id)) continue;
    yield { id: `${number} ${run_id ?? ''}`, text: `${formatPairs(parameters)}: ${formatState(itemState)}` };
  }
  if (ended_at) {
    const cause = error ? ` (${error.code})` : '';
    yield {
      id: `${number} ended`,
      text: `${formatState(state)}${cause} after ${formatDuration(started_at, ended_at)}`,
    };
  }
}

function describe({ state, version, rows_written, rows_dropped }: FlowReport, kind: TaskView['kind']): string {
  if (state !== 'SUCCESS') return state.toLowerCase();
  // An export writes rows, and makes no version.
  if (version === null && kind !== 'export') return 'nothing new';
  return `${counted(rows_written, 'row')} written${rows_dropped > 0 ? `, ${formatCount(rows_dropped)} dropped` : ''}`;
}
