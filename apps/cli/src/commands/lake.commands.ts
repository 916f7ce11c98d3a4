import { counted, listed, shortName, TidegateError } from '@tidegate/core';
import type { QueryResult } from '@tidegate/engine';
import type { ColumnLineage } from '@tidegate/evidence';
import type { RetractResult } from '@tidegate/operations';
import type { PassedReport } from '@tidegate/pipelines';
import type { TableDetail, TableView } from '../../../api/src/tables/tables.schemas.js';
import type { Context } from '../context.js';
import { formatPassedReport } from '../output/passed.formatter.js';
import { formatHealth } from '../output/rule.formatter.js';
import { formatRows, formatTable } from '../output/table.formatter.js';
import { formatCount, formatPercent, formatTime, indent, printable } from '../output/text.js';

export async function query(
  context: Context,
  sql: string,
  { limit, passed }: { limit?: number; passed?: boolean },
): Promise<void> {
  context.sources = { query: sql };
  const body = { sql, limit, passed };
  const result = await context.connect().call<QueryResult & Partial<PassedReport>>('POST', ['query'], { body });
  context.print(result, ({ rows, truncated }) => {
    const count = truncated
      ? `the first ${counted(rows.length, 'row')}; --limit gives more`
      : counted(rows.length, 'row');
    return [...formatRows(result), `(${count})`, ...formatPassedReport(result)].join('\n');
  });
}

export async function retract(
  context: Context,
  table: string,
  { file, loadedIn, dryRun }: { file: string; loadedIn?: number; dryRun?: boolean },
) {
  if (!dryRun && !context.why.reason) throw new TidegateError('invalid_request', 'A retraction needs --reason TEXT.');
  const body = { file, loaded_in: loadedIn, dry_run: dryRun, ...context.why };
  const result = await context
    .connect()
    .call<RetractResult>('POST', ['tables', table, 'retract'], { body, once: true });
  context.print(result, formatRetraction);
}

function formatRetraction(result: RetractResult): string {
  const { table, pipeline, file, dry_run, rows, quarantined, version, downstream, also_loaded_by } = result;
  const will = dry_run ? 'would' : 'will';
  const fromQuarantine = quarantined > 0 ? `, and ${formatCount(quarantined)} out of its quarantine` : '';
  const lines = [
    `${dry_run ? 'It would take' : 'Took'} ${counted(rows, 'row')} of ${printable(file)} out of ${shortName(table)}${fromQuarantine}.`,
    version === null ? 'Nothing was changed.' : `That is version ${version}. The file stays out unless it changes.`,
  ];
  if (also_loaded_by.length > 0)
    lines.push(
      `${listed(also_loaded_by.map(shortName))} loaded the file too, and ${will} lose its rows at the next run.`,
    );
  if (downstream.length > 0)
    lines.push(
      `${listed(downstream.map(shortName))} ${will} follow at the next run, which must start with ${pipeline}.`,
    );
  return lines.join('\n');
}

function columnCells({ name, type, nulls, null_rate }: TableDetail['columns'][number]): string[] {
  const cells = [printable(name), printable(type)];
  if (null_rate !== null) cells.push(formatCount(nulls ?? 0), formatPercent(null_rate));
  return cells;
}

function formatDetail({ name, version, rows, updated_at, location, comment, columns, health }: TableDetail): string {
  const facts: string[] = [];
  if (comment) facts.push(printable(comment));
  facts.push(location);
  if (health) facts.push(...formatHealth(health));
  return [
    `${shortName(name)}: version ${version}, ${counted(rows, 'row')}, updated at ${formatTime(updated_at)} UTC`,
    ...indent(facts),
    '',
    ...formatTable(['column', 'type', 'nulls', 'null rate'], columns.map(columnCells), [2, 3]),
  ].join('\n');
}

function formatColumnLineage({ items }: { items: ColumnLineage[] }): string {
  const rows = items.map(({ column, from }) => {
    const names = from.map((each) => `${shortName(each.source)}.${each.column}`);
    const how = from.every(({ is_copy }) => is_copy) ? 'copied' : 'computed';
    return [column, from.length > 0 ? how : '', names.join(', ')].map(printable);
  });
  return formatTable(['column', 'is', 'from'], rows).join('\n');
}

export async function tables(
  context: Context,
  table: string | undefined,
  { lineage }: { lineage?: boolean },
): Promise<void> {
  if (table !== undefined && lineage) {
    context.print(
      await context.connect().call<{ items: ColumnLineage[] }>('GET', ['tables', table, 'columns']),
      formatColumnLineage,
    );
    return;
  }
  if (table !== undefined) {
    context.print(await context.connect().call<TableDetail>('GET', ['tables', table]), formatDetail);
    return;
  }
  const answer = await context.connect().call<{ items: TableView[] }>('GET', ['tables']);
  context.print(answer, ({ items }) => {
    if (items.length === 0) return 'There are no tables yet. A run makes them.';
    const rows = items.map(({ name, version, rows: count, updated_at, location }) => [
      shortName(name),
      String(version),
      formatCount(count),
      formatTime(updated_at),
      location,
    ]);
    return formatTable(['table', 'version', 'rows', 'updated (UTC)', 'location'], rows, [1, 2]).join('\n');
  });
}
