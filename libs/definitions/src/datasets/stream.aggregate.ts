import { shortName } from '@tidegate/core';
import { hasAggregate } from '@tidegate/rules';
import { type Select, selectsOf, someNode, type TableSource } from '@tidegate/sql';
import type { Findings } from '../findings.js';
import type { DeclaredDataset } from './dataset.registry.js';

const onlyGrows = ({ statement, flows }: DeclaredDataset) =>
  statement.kind === 'streaming_table' && !flows.some(({ cdc, replaceWhere }) => cdc ?? replaceWhere);

/**
 * Makes a materialized view, in place, of a streaming table that aggregates the stream of a table. The aggregate of all
 * rows that were ever appended is that of the whole table, and a view is refreshed from the new rows alone where it can be.
 * That doesn't hold for files, which can be archived, or beside a table that is read whole, which can change.
 */
export function keepAggregateAsView(
  { name, statement, flows }: DeclaredDataset,
  reads: ReadonlyMap<TableSource, DeclaredDataset>,
  findings: Findings,
): void {
  const { body, kind, at } = statement;
  if (kind !== 'streaming_table' || !body || flows.length > 1 || body.sources.length === 0) return;
  const streams = [...reads].filter(([source, read]) => source.stream && !source.skipsChanges && onlyGrows(read));
  const sources = new Set<object>(reads.keys());
  const aggregatesStream = (select: Select) =>
    (select.groupBy !== undefined || hasAggregate(select)) && someNode(select.from, (node) => sources.has(node));
  if (streams.length < body.sources.length || !selectsOf(body.query).some(aggregatesStream)) return;

  statement.kind = 'materialized_view';
  for (const [source] of streams) source.stream = false;
  const message = `${shortName(name)} aggregates a stream, so it is kept as the materialized view that it equals. To say so, write MATERIALIZED VIEW, and remove STREAM.`;
  findings.warn('kept_as_view', message, at);
}
