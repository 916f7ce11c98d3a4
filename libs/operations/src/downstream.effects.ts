import { counted, shortName, TidegateError } from '@tidegate/core';
import {
  type Dataset,
  type Definitions,
  type Flow,
  replacesRows,
  streamsTable,
  type TableInput,
  tablesDownstreamOf,
  tablesRead,
  takesDeliveries,
} from '@tidegate/definitions';
import {
  filesTouchedBetween,
  type TableData,
  type TableVersion,
  versionsSinceRebuild,
  withMoreRows,
} from '@tidegate/lake';
import {
  asInput,
  type ChangeTools,
  loadsWithoutParents,
  madeFrom,
  type PickedRows,
  pickEverywhere,
  queryOver,
} from '@tidegate/pipelines';

export const DOWNSTREAM_EFFECTS = ['follows', 'recomputed', 'needs_backfill', 'keeps_rows'] as const;

/** What becomes of a table downstream, at its next run, when rows leave a table or change. */
export interface DownstreamEffect {
  table: string;
  /**
   * - `follows`: it takes out what it made of those rows, and reads what took their place.
   * - `recomputed`: it is a materialized view.
   * - `needs_backfill`: it has REPLACE WHERE, and will name the dates that must run again.
   * - `keeps_rows`: it joined or copied the rows, and keeps what it made of them until it is rewound or refreshed in full.
   */
  effect: (typeof DOWNSTREAM_EFFECTS)[number];
  /** For `follows`: the rows that it has made of them so far, those in its quarantine included. */
  rows: number | null;
  /** How many of those rows a person has replayed or corrected there. */
  edited_rows: number;
  /** The loads that it must read again whole, since it has rows of them from before rows had ids. */
  reloads: number;
}

/** Works out, without changing anything, what follows downstream once some rows have left a table. `gone` has their `id` and `origin`. */
export async function downstreamEffectsOf(
  tools: ChangeTools,
  definitions: Definitions,
  table: string,
  gone: TableData,
): Promise<DownstreamEffect[]> {
  const affected = new Set(tablesDownstreamOf(definitions, [table]));
  const goneByTable = new Map([[table, gone]]);
  const effects: DownstreamEffect[] = [];
  // Each dataset comes after those that it reads.
  for (const dataset of definitions.datasets.values()) {
    if (!affected.has(dataset.table)) continue;
    const effect = effectOn(definitions, dataset, (parent) => parent === table || affected.has(parent));
    const version = await tools.lake.tables.newest(tools.database, dataset.table);
    const [first, ...others] = tablesRead(dataset).flatMap((parent) =>
      streamsTable(dataset, parent) ? (goneByTable.get(parent) ?? []) : [],
    );
    if (!takesDeliveries(dataset) || !version || !first) {
      effects.push({ table: dataset.table, effect, rows: null, edited_rows: 0, reloads: 0 });
      continue;
    }

    const upstream = others.reduce(withMoreRows, first);
    const origins = await loadsWithoutParents(tools, version, upstream);
    const [kept, quarantined] = await pickEverywhere(tools, version, await madeFrom(tools, upstream, origins));
    if (!dataset.cdc) goneByTable.set(dataset.table, kept.ids);
    const edited_rows = await countEdited(tools, version, kept);
    effects.push({
      table: dataset.table,
      effect,
      rows: kept.count + quarantined.count,
      edited_rows,
      reloads: origins.rows,
    });
  }
  return effects;
}

function effectOn(
  { datasets }: Definitions,
  dataset: Dataset,
  isAffected: (table: string) => boolean,
): DownstreamEffect['effect'] {
  if (dataset.kind === 'materialized_view') return 'recomputed';
  if (replacesRows(dataset)) return 'needs_backfill';
  const isFollowed = (input: TableInput, { once }: Flow) => {
    const source = datasets.get(input.table);
    return input.stream && !once && source?.kind === 'streaming_table' && !source.cdc;
  };
  const keepsRows = dataset.query.flows.some((flow) =>
    flow.inputs.some((input) => input.kind === 'table' && isAffected(input.table) && !isFollowed(input, flow)),
  );
  return keepsRows ? 'keeps_rows' : 'follows';
}

/** Counts the picked rows that a replay or a correction wrote. Their ids are those of that operation's files. */
async function countEdited(
  { database, engine, options }: ChangeTools,
  version: TableVersion,
  picked: PickedRows,
): Promise<number> {
  if (picked.count === 0) return 0;
  const spans: string[] = [];
  for (const { operation, version: number } of await versionsSinceRebuild(database, version)) {
    if (operation?.kind !== 'replay' && operation?.kind !== 'correct') continue;
    for (const file of await filesTouchedBetween(database, version.table_name, number - 1, number)) {
      if (file.added_in !== number || file.rewritten || file.role !== picked.part) continue;
      spans.push(
        `id BETWEEN ${file.first_row_id} AND ${BigInt(file.first_row_id) + BigInt(file.rows + file.erased_rows - 1)}`,
      );
    }
  }
  if (spans.length === 0) return 0;
  const read = queryOver(`SELECT count_if(array_contains(array(${spans.join(', ')}), true)) FROM t`, {
    t: asInput(picked.ids),
  });
  return Number((await engine.query(read, 1, options)).rows[0]?.[0]);
}

/** Sentences on the tables that can't follow row by row. An operation that has any must be forced. */
export function describeReloads(effects: readonly DownstreamEffect[]): string[] {
  return effects
    .filter(({ reloads }) => reloads > 0)
    .map(
      ({ table, reloads, rows }) =>
        `${shortName(table)} has rows from before rows had ids, so it would make all ${counted(rows ?? 0, 'row')} of ${counted(reloads, 'load')} again, ` +
        "with today's SQL and lookups, and without their replays, discards, corrections and waivers.",
    );
}

/** Throws where an operation loses something, unless it is forced or is a dry run. `losses` are sentences. */
export function requireForce(
  losses: readonly string[],
  { force, dry_run }: { force?: boolean; dry_run?: boolean },
): void {
  if (losses.length === 0 || force || dry_run) return;
  throw new TidegateError('needs_force', `${losses.join(' ')} Nothing was changed. To go ahead, add --force.`, {
    needsForce: true,
  });
}
