import { counted, listed, shortName } from '@tidegate/core';
import type { Page } from '@tidegate/database';
import type { CorrectResult, DownstreamEffect, RewindResult } from '@tidegate/operations';
import type { ErasureView } from '@tidegate/upkeep';
import type { EraseAnswer } from '../../../api/src/changes/changes.schemas.js';
import type { Served } from '../../../api/src/http/common.schemas.js';
import { formatRows, formatTable } from './table.formatter.js';
import { formatCount, formatTime, indent, printable } from './text.js';

type Erasure = Served<ErasureView>;

function describeEffect({ effect, rows }: DownstreamEffect): string {
  if (effect === 'recomputed') return 'is computed again';
  if (effect === 'needs_backfill') return 'names the dates that need a backfill, if any do';
  if (effect === 'keeps_rows') return 'keeps what it joined or copied, until it is rewound or refreshed in full';
  return rows ? `takes out ${counted(rows, 'row')}, and reads what is new` : 'follows';
}

/** The lines on what follows downstream, and on what is lost. */
function consequences({
  downstream,
  losses,
  dry_run,
}: Pick<CorrectResult, 'downstream' | 'losses' | 'dry_run'>): string[] {
  const lines: string[] = [];
  if (downstream.length > 0)
    lines.push(
      'At their next runs:',
      ...indent(downstream.map((effect) => `${shortName(effect.table)} ${describeEffect(effect)}`)),
    );
  if (losses.length > 0) lines.push(dry_run ? 'It needs --force:' : 'It was forced:', ...indent(losses.map(printable)));
  return lines;
}

function outcome({ version, pipeline }: { version: number | null; pipeline: string }): string {
  if (version === null) return 'Nothing was changed.';
  return `That is version ${version}. Other pipelines see it after the next run of ${pipeline}, and through their gates.`;
}

export function formatCorrection(result: CorrectResult): string {
  const { table, dry_run, selected, before, after, rules } = result;
  if (selected === 0) return `${shortName(table)} has no row that this would change, so nothing was changed.`;
  const [would, did] = after ? ['change', 'Changed'] : ['delete', 'Deleted'];
  const shown =
    selected > before.rows.length ? `The first ${before.rows.length}` : selected === 1 ? 'The row' : 'The rows';
  const lines = [
    `${dry_run ? `It would ${would}` : did} ${counted(selected, 'row')} of ${shortName(table)}. ${shown}${after ? ' before' : ''}:`,
    ...indent(formatRows(before, 40)),
  ];
  if (after) lines.push('And after:', ...indent(formatRows(after, 40)));
  for (const { name, failed } of rules.filter((rule) => rule.failed > 0))
    lines.push(printable(`${name} warns of ${counted(failed, 'row')}.`));
  return [...lines, ...consequences(result), outcome(result)].join('\n');
}

export function formatRewind(result: RewindResult): string {
  const { table, dry_run, to_version, rows, rows_before, files_to_load, retracted, erased } = result;
  const lines = [
    `${dry_run ? 'It would rewind' : 'Rewound'} ${shortName(table)} to version ${to_version}, from ${counted(rows_before, 'row')} to ${formatCount(rows)}.`,
  ];
  if (files_to_load > 0)
    lines.push(`Its next run loads ${counted(files_to_load, 'file')} again. To keep one out, retract it first.`);
  for (const file of retracted)
    lines.push(
      printable(`${file.path} was retracted or has changed since, and stays out with ${counted(file.rows, 'row')}.`),
    );
  if (erased > 0)
    lines.push(`${counted(erased, 'erased row')} of that version ${erased === 1 ? 'stays' : 'stay'} out.`);
  return [...lines, ...consequences(result), outcome(result)].join('\n');
}

function amountErased({ rows, quarantined, table }: Pick<Erasure, 'rows' | 'quarantined' | 'table'>): string {
  return `${counted(rows, 'row')} from ${shortName(table)}${quarantined > 0 ? `, and ${formatCount(quarantined)} from its quarantine` : ''}`;
}

function waitsAndLimits({ waiting_for, out_of_reach }: Pick<Erasure, 'waiting_for' | 'out_of_reach'>): string[] {
  const waits =
    waiting_for.length > 0 ? ['It waits for:', ...indent(waiting_for.map(({ message }) => printable(message)))] : [];
  return [...waits, "Out of Tidegate's reach:", ...indent(out_of_reach.map(printable))];
}

export function formatNewErasure(answer: EraseAnswer, command: string): string {
  const { id, state, dry_run, column, values, upstream, same_source } = answer;
  const lines = [
    printable(
      `${dry_run ? 'It would erase' : 'Erased'} ${amountErased(answer)}, by ${counted(values, 'value')} of ${column}.`,
    ),
    ...consequences(answer),
  ];
  if (answer.values_not_found > 0)
    lines.splice(
      1,
      0,
      `No row has ${answer.values_not_found} of those values now. Check that they are spelled as in the table.`,
    );
  if (upstream.length > 0)
    lines.push(
      `Not erased, since they are upstream: ${listed(upstream.map(shortName))}. Erase there too, or there instead.`,
    );
  if (same_source.length > 0)
    lines.push(`Not erased, although they read the same source: ${listed(same_source.map(shortName))}.`);
  lines.push(...waitsAndLimits(answer));
  if (id === null) lines.push('Nothing was changed.');
  else
    lines.push(
      `That is the erasure ${id}, which is ${state ?? ''}. ${state === 'done' ? 'For its receipt' : 'To see how far it is'}: ${command} erasures ${id}`,
    );
  return lines.join('\n');
}

export function formatErasure(erasure: Erasure): string {
  const { id, state, column, values, by, reason, created_at, done_at, purged } = erasure;
  const lines = [
    `Erasure ${id}: ${state}${done_at ? ` since ${formatTime(done_at)} UTC` : ''}`,
    printable(`${by} erased ${counted(values, 'value')} of ${column} at ${formatTime(created_at)} UTC: ${reason}`),
    `That took ${amountErased(erasure)}.`,
  ];
  if (purged.length > 0) lines.push(`No copy is left in ${listed(purged.map(shortName))}.`);
  return [...lines, ...waitsAndLimits(erasure)].join('\n');
}

export function formatErasureList({ items }: Page<Erasure>): string {
  if (items.length === 0) return 'There are no erasures.';
  const rows = items.map(({ id, state, table, column, values, created_at, by }) => [
    String(id),
    state,
    shortName(table),
    printable(column),
    formatCount(values),
    formatTime(created_at),
    printable(by),
  ]);
  return formatTable(['erasure', 'state', 'table', 'column', 'values', 'created (UTC)', 'by'], rows, [4]).join('\n');
}
