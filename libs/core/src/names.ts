import { distance } from 'fastest-levenshtein';
import { type Place, TidegateError } from './errors.js';

export interface Namespace {
  catalog: string;
  schema: string;
}

export const DEFAULT_NAMESPACE: Namespace = { catalog: 'main', schema: 'default' };

/** The pool of a task, and of a worker, that names none. */
export const DEFAULT_POOL = 'default';

/** The folder, inside a project, that holds its embedded state. */
export const STATE_FOLDER = '.tidegate';

/** The header in which the API tells of something that did not stop a request. */
export const WARNING_HEADER = 'Tidegate-Warning';

/** Alerts about data that was let through. They fail no run, so no recovery follows them. */
export const NOTICE_EVENTS = [
  'quality_warning',
  'pass_rate_dropped',
  'table_late',
  'table_incomplete',
  'schema_changed',
] as const;
export type NoticeEvent = (typeof NOTICE_EVENTS)[number];

export const ALERT_EVENTS = [
  'validation_failed',
  'task_failed',
  'run_failed',
  'run_succeeded',
  'recovered',
  'deadline_missed',
  'schedule_missed',
  ...NOTICE_EVENTS,
] as const;

export type AlertEvent = (typeof ALERT_EVENTS)[number];

/** Names of projects, pipelines, jobs and tasks. They appear in URLs and in commands that users paste. */
export const NAME_PATTERN = /^[A-Za-z0-9][\w-]{0,99}$/;
export const NAME_RULE = 'letters, digits, _ and -, starting with a letter or digit, 100 at most';

/** One part of a table's name. Each part becomes a folder in the lake. */
export const TABLE_PART_PATTERN = /^[\p{L}\p{N}_][\p{L}\p{N}_-]{0,79}$/u;

/** The full, lower-case name of a table: `catalog.schema.table`. */
export function qualify(parts: readonly string[], namespace: Namespace, at?: Place): string {
  if (parts.length > 3 || !parts.every((part) => TABLE_PART_PATTERN.test(part))) {
    throw new TidegateError(
      'invalid_name',
      `"${parts.join('.')}" is not a table name. Write [[catalog.]schema.]table, each part of at most 80 letters, digits, _ or -.`,
      { at },
    );
  }
  const defaults = [namespace.catalog, namespace.schema].slice(0, 3 - parts.length);
  return [...defaults, ...parts].join('.').toLowerCase();
}

/** A table's name as users write it, without the parts that are the default. */
export function shortName(table: string): string {
  const [catalog, schema, name = table] = table.split('.');
  if (catalog !== DEFAULT_NAMESPACE.catalog) return table;
  return schema === DEFAULT_NAMESPACE.schema ? name : `${schema ?? ''}.${name}`;
}

/** The one of these tables that a user means: by its full name, or by an ending that only it has. */
export function findTable(written: string, tables: readonly string[]): string | undefined {
  const name = qualify(written.split('.'), DEFAULT_NAMESPACE);
  if (tables.includes(name)) return name;
  const matches = tables.filter((each) => each.endsWith(`.${written.toLowerCase()}`));
  return matches.length === 1 ? matches[0] : undefined;
}

export function sameName(a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase();
}

/** The candidate that `wrong` is most likely a slip for. */
export function nearest(wrong: string, candidates: Iterable<string>): string | undefined {
  let best: string | undefined;
  let limit = Math.max(2, Math.floor(wrong.length / 3)) + 1;
  for (const candidate of candidates) {
    const apart = distance(wrong.toLowerCase(), candidate.toLowerCase());
    if (apart >= limit) continue;
    best = candidate;
    limit = apart;
  }
  return best;
}

/** A sentence that offers the nearest right name, or else lists the choices. */
export function suggest(wrong: string, candidates: Iterable<string>): string {
  const choices = [...new Set(candidates)];
  const near = nearest(wrong, choices);
  if (near !== undefined) return `Did you mean "${near}"?`;
  if (choices.length === 0) return 'There are none.';
  return `Choose from: ${choices.slice(0, 20).join(', ')}${choices.length > 20 ? ', ...' : '.'}`;
}

/** A count with its noun: "1 row", "1,200 rows". */
export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en-US')} ${noun}${count === 1 ? '' : 's'}`;
}

export function formatThreshold({ amount, unit }: { amount: number; unit: 'rows' | 'percent' }): string {
  return unit === 'rows' ? counted(amount, 'row') : `${amount}%`;
}

/** Names as a list in a sentence: "a", "a and b", "a, b and c". */
export function listed(names: Iterable<string>): string {
  const all = [...names];
  return all.length < 2 ? all.join('') : `${all.slice(0, -1).join(', ')} and ${all.slice(-1).join('')}`;
}

/** Quotes text for a shell, if it needs that. */
export function quoteArgument(text: string): string {
  return /^[\w./@:=+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** A table's old and new full name. */
export interface Rename {
  from: string;
  to: string;
}
