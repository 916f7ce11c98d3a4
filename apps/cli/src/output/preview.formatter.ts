import { counted, shortName } from '@tidegate/core';
import type { Preview } from '@tidegate/sandbox';
import { gateSentences } from './diff.formatter.js';
import { ruleCells } from './rule.formatter.js';
import { formatRows, formatTable } from './table.formatter.js';
import { formatCount, indent, printable } from './text.js';

const LONGEST_VALUE = 60;

export function formatPreview(preview: Preview): string {
  const { table, state, columns, rows, total_rows, error, expectations, notes, gates } = preview;
  const lines: string[] = [];
  if (rows && columns.length > 0) lines.push(...formatRows({ columns, rows }, LONGEST_VALUE), '');
  else if (columns.length > 0)
    lines.push(
      printable(columns.map(({ name, type }) => `${name} ${type}`).join(', ')),
      'This token may not read rows.',
      '',
    );

  const name = shortName(table);
  const shown = preview.truncated ? `, of which ${formatCount(rows?.length ?? 0)} are shown` : '';
  const dropped = preview.rows_dropped > 0 ? ` Its rules would drop ${formatCount(preview.rows_dropped)}.` : '';
  if (error) lines.push(printable(`${name} would not be updated. ${error.message}`));
  else if (state === 'SKIPPED') lines.push(`${name} would have no rows yet.`);
  else lines.push(`${name} would have ${counted(total_rows, 'row')}${shown}.${dropped}`);
  lines.push(
    ...indent(
      formatTable(undefined, expectations.filter(({ status }) => status !== 'not_evaluated').map(ruleCells), [3, 4]),
    ),
  );

  for (const [label, sample] of [
    ['Dropped', preview.dropped],
    ['Offending rows', preview.offending_rows],
  ] as const) {
    if (sample)
      lines.push(`${label}:`, ...indent(formatRows({ ...sample, rows: sample.rows.slice(0, 10) }, LONGEST_VALUE)));
  }
  return [...lines, ...[...notes, ...gates.flatMap(gateSentences)].map(printable), 'Nothing was deployed.'].join('\n');
}
