import type { TaskView } from '@tidegate/runs';
import { formatTable } from './table.formatter.js';
import { formatCount, formatState, printable } from './text.js';

const SHOWN_ITEMS = 20;
const LONGEST_TEXT = 200;

type Item = NonNullable<TaskView['items']>[number];

/** Names with their values, as in `region=north tier=gold`. */
export function formatPairs(texts: Readonly<Record<string, string>>): string {
  const cut = (text: string) => (text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT)}...` : text);
  const pairs = Object.entries(texts).map(([name, value]) => `${name}=${cut(value)}`);
  return printable(pairs.join(' '));
}

/** A line with a task's parameters or values, if it has any. */
export function formatTexts(label: string, texts: Readonly<Record<string, string>> | null): string[] {
  const pairs = formatPairs(texts ?? {});
  return pairs ? [`${label}: ${pairs}`] : [];
}

/** A line for each item of a `for_each`. Of many, those that have not succeeded are shown first. */
export function formatItems(items: readonly Item[]): string[] {
  const isDone = ({ state }: Item) => Number(state === 'SUCCESS');
  const shown =
    items.length > SHOWN_ITEMS ? items.toSorted((a, b) => isDone(a) - isDone(b)).slice(0, SHOWN_ITEMS) : items;
  const rows = shown.map(({ parameters, run_id, state }) => [
    formatPairs(parameters),
    run_id ? `run ${run_id}` : '',
    state ? formatState(state) : 'not started',
  ]);
  const lines = formatTable(undefined, rows);
  if (shown.length < items.length)
    lines.push(`(and ${formatCount(items.length - shown.length)} more, which --json lists)`);
  return lines;
}
