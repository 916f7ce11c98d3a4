import { traceColumnName, UNKNOWN_PARENT } from '@tidegate/engine';
import {
  type FileWithStatistics,
  type NetChange,
  type RowSet,
  type TableData,
  type TableVersion,
  withMoreRows,
} from '@tidegate/lake';
import type { ChangeTools } from '../reading/changed.rows.js';
import { asInput, queryOver, traceWith } from '../reading/data.query.js';
import { mayHaveOrigins } from '../reading/file.ranges.js';
import { type QueryTools, storeRows } from '../reading/key.set.js';
import { sumOf } from '../verdicts/batch.counts.js';
import { originsOf, pickEverywhere, type RowTest } from '../writing/row.picker.js';

// When single rows leave a table or change, each stream of it takes out what it had made of them, and reads what took
// their place. The rows are told apart by their ids, in the files that only one of the two versions has.

/** What a stream must do about a table whose rows were revised. */
export interface SourceRevision {
  /** The `id` and `origin` of each row that has left, apart from those of retracted loads. */
  gone: TableData;
  /** The most of those rows that were erased. It is Infinity where no row left for another reason. */
  erased: number;
}

const TRACED = { traced: true };

/** The `id` and `origin` of each row that `rows` has and `except` lacks. */
export function idsOnlyIn(tools: QueryTools, { rows, except }: RowSet): Promise<TableData> {
  const sql = `SELECT a._tidegate_trace.id, a._tidegate_trace.origin FROM a
    LEFT ANTI JOIN b ON a._tidegate_trace.id = b._tidegate_trace.id`;
  return storeRows(tools, queryOver(sql, { a: asInput(rows), b: asInput(except) }, TRACED));
}

/** The rows that a table has gained, with those marked that replace others, and the rows that it has lost. */
export async function compareById(
  tools: QueryTools,
  change: NetChange,
): Promise<{ added: TableData; revision: SourceRevision }> {
  const { rows: later, except: earlier } = await change.added();
  const retracted = change.retracted.map(({ origin }) => origin);
  const gone = await idsOnlyIn(tools, { rows: { ...earlier, without: retracted }, except: later });

  // A row is part of a new delivery only if its load is new to the stream. A row without a load says itself what it is.
  const newLoadsSql = `SELECT DISTINCT _tidegate_trace.origin FROM appended WHERE _tidegate_trace.replaces IS NOT TRUE
    EXCEPT SELECT origin FROM gone`;
  const appended = { appended: asInput(await change.appended()), gone: asInput(gone) };
  const newLoads = asInput(await storeRows(tools, queryOver(newLoadsSql, appended, TRACED)));
  const replaces = 'if(l._tidegate_trace.origin IS NULL, l._tidegate_trace.replaces, new_loads.origin IS NULL)';
  const addedSql = `SELECT l.*, ${traceWith('l', { replaces })} FROM later l
    LEFT ANTI JOIN earlier e ON e._tidegate_trace.id = l._tidegate_trace.id
    LEFT JOIN new_loads ON new_loads.origin = l._tidegate_trace.origin`;
  const added = await storeRows(
    tools,
    queryOver(addedSql, { later: asInput(later), earlier: asInput(earlier), new_loads: newLoads }, TRACED),
  );
  return { added: await withReplacements(tools, added), revision: { gone, erased: erasedAmong(change.versions) } };
}

/** Has a stream heed the marks of replacements, if any row has one. */
async function withReplacements({ engine, options }: QueryTools, rows: TableData): Promise<TableData> {
  if (rows.rows === 0) return rows;
  const read = queryOver('SELECT 1 FROM t WHERE _tidegate_trace.replaces LIMIT 1', { t: asInput(rows) }, TRACED);
  const found = await engine.query(read, 1, options);
  return { ...rows, hasReplacements: found.rows.length > 0 };
}

function erasedAmong(versions: readonly TableVersion[]): number {
  const revising = versions.filter(({ revised }) => revised);
  const erased = sumOf(revising.map(({ revised }) => revised?.erased ?? 0));
  const hasOtherCause = revising.some(({ revised, operation }) => operation?.kind === 'rewind' || revised?.taken_out);
  return erased > 0 && !hasOtherCause ? Infinity : erased;
}

/** Whether a file can have rows that don't say which row they were made from. */
export function mayHaveUnknownParents({ traced, row_ids, ranges }: FileWithStatistics): boolean {
  if (row_ids !== 'stored') return traced;
  const range = ranges?.[traceColumnName('parent')];
  return range ? range.min === UNKNOWN_PARENT : !ranges?.[traceColumnName('origin')];
}

/**
 * The loads, among those of some rows upstream, of which a table has rows without a known parent. What it made of any
 * one row of such a load can't be found, so it must read the whole load again. `upstream` has a column `origin`.
 */
export async function loadsWithoutParents(
  tools: ChangeTools,
  version: TableVersion,
  upstream: TableData,
): Promise<TableData> {
  const where = `_tidegate_trace.parent = ${UNKNOWN_PARENT} AND coalesce(_tidegate_trace.origin, -1) IN (SELECT coalesce(origin, -1) FROM upstream)`;
  const test = { where, tables: { upstream: asInput(upstream) }, mayMatch: mayHaveUnknownParents };
  const [kept, quarantined] = await pickEverywhere(tools, version, test);
  const ids = withMoreRows(kept.ids, quarantined.ids);
  return ids.rows === 0 ? ids : storeRows(tools, queryOver('SELECT DISTINCT origin FROM t', { t: asInput(ids) }));
}

/** Adds to a stream's new rows all the others that its source has of these loads, as replacements. */
export async function withWholeLoads(
  tools: QueryTools,
  { added, source, origins }: Record<'added' | 'source' | 'origins', TableData>,
): Promise<TableData> {
  const sql = `SELECT s.*, ${traceWith('s', { replaces: 'true' })} FROM source s
    LEFT SEMI JOIN origins ON origins.origin <=> s._tidegate_trace.origin
    LEFT ANTI JOIN added a ON a._tidegate_trace.id = s._tidegate_trace.id`;
  const tables = { source: asInput(source), origins: asInput(origins), added: asInput(added) };
  const again = await storeRows(tools, queryOver(sql, tables, TRACED));
  return again.rows === 0 ? added : { ...withMoreRows(again, added), without: added.without, hasReplacements: true };
}

/** Picks what a table has made of rows that are `gone`, and all that it has from other tables of the loads `origins`. */
export async function madeFrom(tools: QueryTools, gone: TableData, origins: TableData): Promise<RowTest> {
  const parent = '_tidegate_trace.parent';
  const isOfGoneRow = `${parent} IN (SELECT id FROM gone)`;
  if (origins.rows > 0) {
    const isOfLoad = `${parent} IS NOT NULL AND coalesce(_tidegate_trace.origin, -1) IN (SELECT coalesce(origin, -1) FROM origins)`;
    return { where: `${isOfGoneRow} OR (${isOfLoad})`, tables: { gone: asInput(gone), origins: asInput(origins) } };
  }
  return { where: isOfGoneRow, tables: { gone: asInput(gone) }, mayMatch: await mayHaveChildrenOf(tools, gone) };
}

/** Tells by a file's ranges whether it can have rows that were made from these, which have an `id` and an `origin`. */
export async function mayHaveChildrenOf(
  tools: QueryTools,
  parents: TableData,
): Promise<(file: FileWithStatistics) => boolean> {
  const origins = await originsOf(tools, { ids: parents });
  const known = origins.filter((origin) => origin !== null);
  const read = queryOver('SELECT string(min(id)), string(max(id)) FROM t', { t: asInput(parents) });
  const [[least, greatest] = []] = (await tools.engine.query(read, 1, tools.options)).rows;
  return (file) => {
    if (file.row_ids !== 'stored' || typeof least !== 'string' || typeof greatest !== 'string') return false;
    if (known.length === origins.length && !mayHaveOrigins(file, known)) return false;
    const range = file.ranges?.[traceColumnName('parent')];
    return !range || (BigInt(range.min) <= BigInt(greatest) && BigInt(least) <= BigInt(range.max));
  };
}
