import { counted, listed, quoteArgument, shortName } from '@tidegate/core';
import type { Rows } from '@tidegate/engine';
import type { RuleResult } from '@tidegate/pipelines';
import type { Diff, GateForecast, Rebuild, TableDiff } from '@tidegate/sandbox';
import type { Markup } from './markup.js';
import { exactCell } from './table.formatter.js';
import { formatCount } from './text.js';

const LONGEST_VALUE = 60;

/** A diff for a person to read, in a terminal or in a pull request. */
export function formatDiff({ ok, tables, removed, gates }: Diff, markup: Markup): string {
  if (tables.length + removed.length === 0) return markup.title('No dataset differs from what is deployed.').join('\n');
  const failing = gates.filter(({ would_pass }) => !would_pass).map(({ name }) => name);
  const broken = tables.filter(({ state }) => state === 'FAILED').map(({ name }) => shortName(name));
  const verdict = ok ? '' : `, and ${listed(failing.length > 0 ? failing : broken)} would fail`;
  const lines = [
    ...markup.title(
      `This touches ${counted(tables.length + removed.length, 'dataset')}${verdict}. Nothing was deployed.`,
    ),
    ...tables.flatMap((table) => tableLines(table, markup)),
    ...removed.flatMap((name) => [
      ...markup.heading(`${shortName(name)} (removed)`),
      ...markup.sentences(['No run would update it any more. Its rows stay until it is dropped.']),
    ]),
  ];
  if (gates.length > 0) lines.push(...markup.heading('Gates'), ...markup.sentences(gates.flatMap(gateSentences)));
  return lines.join('\n');
}

export function gateSentences({ name, would_pass, failures, notes }: GateForecast): string[] {
  if (would_pass) return [[`${name} would pass, on the data so far.`, ...notes].join(' ')];
  if (failures.every(({ error }) => error.code === 'upstream_failed'))
    return [`${name} would not run, since what it reads would fail.`];
  return [[`${name} would FAIL on the data so far.`, ...notes].join(' '), ...failures.map(failureSentence)];
}

/** A verdict's message names its table, and any other error's doesn't. */
function failureSentence({ dataset, error }: GateForecast['failures'][number]): string {
  return error.code === 'validation_failed' ? error.message : `${shortName(dataset)}: ${error.message}`;
}

function tableLines(table: TableDiff, markup: Markup): string[] {
  const { name, change, error, samples, needs, notes, offending_rows } = table;
  const sentences = error
    ? [`It would not be updated. ${error.message}`]
    : [...columnSentences(table), ...rowSentences(table)];
  if (needs) sentences.push(rebuildSentence(name, needs));
  const sample = (label: string, shown: Rows | null | undefined) => {
    if (!shown?.rows.length) return [];
    return markup.sample(
      label,
      shown.columns.map((column) => column.name),
      shown.rows.map((row) => row.map((cell) => exactCell(cell, LONGEST_VALUE))),
    );
  };
  const some = (label: string, shown: Rows | undefined, total: number) =>
    sample(
      shown && shown.rows.length < total ? `${label}, ${shown.rows.length} of ${formatCount(total)}` : label,
      shown,
    );
  const rules = table.expectations.map((rule) => [rule.name, ruleCell(rule.before), ruleCell(rule.after)]);
  return [
    ...markup.heading(`${shortName(name)} (${change})`),
    ...markup.sentences([...sentences, ...notes]),
    ...(rules.length > 0 ? markup.table(['rule', 'before', 'after'], rules) : []),
    ...some('Removed', samples?.removed, table.rows_removed),
    ...some('Added', samples?.added, table.rows_added),
    ...sample('Changed cells', samples?.changed),
    ...some('Repeated keys', samples?.repeated_keys, table.repeated_keys),
    ...sample('Offending rows', offending_rows && { ...offending_rows, rows: offending_rows.rows.slice(0, 10) }),
  ];
}

function columnSentences({ columns_added, columns_removed, columns_retyped }: TableDiff): string[] {
  const sentences = columns_retyped.map(
    ({ name, before, after }) => `The column ${name} goes from ${before} to ${after}.`,
  );
  if (columns_removed.length > 0) sentences.unshift(`Columns removed: ${columns_removed.join(', ')}.`);
  if (columns_added.length > 0) sentences.unshift(`Columns added: ${columns_added.join(', ')}.`);
  return sentences;
}

function rowSentences(table: TableDiff): string[] {
  const { rows_before, rows_after, rows_added, rows_removed, rows_changed, key, cells_changed, repeated_keys } = table;
  if (rows_added + rows_removed + rows_changed === 0)
    return [`No row is added or removed, of ${formatCount(rows_after)}.`];
  const counts = [`${formatCount(rows_added)} added`, `${formatCount(rows_removed)} removed`];
  if (key) counts.push(`${formatCount(rows_changed)} changed`);
  const sentences = [
    `Rows: ${formatCount(rows_before)} before, ${formatCount(rows_after)} after: ${counts.join(', ')}.`,
  ];
  const cells = Object.entries(cells_changed).map(([column, count]) => `${column} in ${counted(count, 'row')}`);
  if (cells.length > 0) sentences.push(`Changed: ${cells.join(', ')}.`);
  if (repeated_keys > 0)
    sentences.push(`The key is repeated for ${counted(repeated_keys, 'value')}, whose rows are compared whole.`);
  return sentences;
}

function rebuildSentence(name: string, { kind, table, version, job, dates, needs_force, reason }: Rebuild): string {
  const subject = quoteArgument(shortName(table));
  const ways = {
    rewind: `a rewind, and then a run: tidegate rewind ${subject} --to ${version ?? ''} --reason TEXT`,
    full_refresh: `a full refresh: tidegate run ${job ?? 'JOB'} --full-refresh ${subject} --cascade`,
    backfill: `a backfill: tidegate backfill ${job ?? 'JOB'} --from ${dates?.from ?? 'DATE'} --to ${dates?.to ?? 'DATE'}`,
  };
  const way = needs_force && kind !== 'backfill' ? `${ways[kind]} --force` : ways[kind];
  if (reason) return `${reason} After a deploy it would fail until it has ${way}`;
  const start = name === table ? 'A deploy changes only its new rows.' : `It follows ${shortName(table)}.`;
  return `${start} To get these rows, it needs ${way}`;
}

function ruleCell(rule: RuleResult | null): string {
  if (!rule) return 'no such rule';
  const { status, action, scope, passed, failed } = rule;
  if (status === 'not_evaluated') return 'not evaluated';
  const outcome = status === 'failed' ? ', FAILS' : '';
  if (scope !== 'row') return `${failed > 0 ? 'broken' : 'passed'} (${action})${outcome}`;
  return `${formatCount(failed)} of ${formatCount(passed + failed)} break it (${action})${outcome}`;
}
