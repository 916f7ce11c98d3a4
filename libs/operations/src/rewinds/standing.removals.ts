import { shortName, TidegateError } from '@tidegate/core';
import { type Definitions, takesDeliveries, withAncestors } from '@tidegate/definitions';
import { columnsOfRole, isInEffect, retractionsBetween, type TableVersion } from '@tidegate/lake';
import {
  contentKey,
  distinct,
  erasuresOf,
  hasErasedValue,
  isWithin,
  judgedPartOf,
  Lineage,
  type Load,
  loadsOf,
  type LoadSpan,
  newestAmong,
  openErasures,
  type Origin,
  type PickedRows,
  pickEverywhere,
  retractedFiles,
  spansOfLoads,
} from '@tidegate/pipelines';
import { findColumn } from '@tidegate/sql';
import { ErasureReach } from '../erasures/erasure.reach.js';
import type { Subject } from '../table.operator.js';

/** The rows of an earlier version that a rewind must not bring back. */
export interface StandingRemovals {
  /** The loads that were retracted since. */
  retracts: Origin[];
  /** The table's own loads of files that were retracted only after they had been loaded again. */
  retractedLoads: Load[];
  erased: PickedRows[];
}

/** Finds what retractions and erasures keep out of the target. It throws where such rows can't be told from the others. */
export async function rowsThatStayOut(
  subject: Subject,
  definitions: Definitions,
  target: TableVersion,
): Promise<StandingRemovals> {
  const { dataset, previous, tools } = subject;
  const { database } = tools;
  await refuseUnfinishedErasures(subject, definitions, target);
  const where = hasErasedValue(await erasuresOf(database, dataset.table), columnsOfRole(target, judgedPartOf(target)));

  const upstream = withAncestors(definitions, [dataset.table]);
  const files = (await retractedFiles(database)).filter(({ table }) => upstream.has(table));
  const contents = new Set(files.map(contentKey));
  const loads = (await spansOfLoads(database, files)).filter(
    (load) => upstream.has(load.table) && contents.has(contentKey(load)),
  );
  if (dataset.kind === 'materialized_view') await refuseRetractedInput(subject, target, loads);

  const since = await retractionsBetween(database, dataset.table, target.version + 1, previous.version);
  // After a full refresh or another rewind the same file has another load, and only that one was retracted.
  const wasLoadedAgain =
    takesDeliveries(dataset) &&
    (target.base_version !== previous.base_version || !isInEffect(previous, target.version));
  const sameFiles = loads.filter(({ path }) => wasLoadedAgain || since.some((each) => each.path === path));
  const retracts = distinct([...since, ...sameFiles].map(({ origin, path }) => ({ origin, path })));
  const own = wasLoadedAgain ? await loadsOf(database, target) : [];
  return {
    retracts,
    retractedLoads: own.filter((load) => contents.has(contentKey(load))),
    erased: where ? await pickEverywhere(tools, target, { where }, retracts) : [],
  };
}

/** A view's rows don't say which file they came from. */
async function refuseRetractedInput(
  { dataset, tools }: Subject,
  target: TableVersion,
  loads: readonly LoadSpan[],
): Promise<void> {
  const read = newestAmong(await new Lineage(tools.database).followedBy(target.built_from));
  const load = loads.find((each) => isWithin(each, read.get(each.table) ?? -1));
  if (!load) return;
  const message = `Version ${target.version} of ${shortName(dataset.table)} was made from ${load.path}, which has been retracted since. Name a version from before that file came, or after it left.`;
  throw new TidegateError('not_rewindable', message);
}

/** Until an erasure has been through a table's earlier versions, only the table in which it was made can tell its rows. */
async function refuseUnfinishedErasures(
  { dataset: { table }, previous, tools }: Subject,
  definitions: Definitions,
  target: TableVersion,
): Promise<void> {
  for (const erasure of await openErasures(tools.database)) {
    const reach = await ErasureReach.load(tools.database, definitions, erasure);
    if (!reach.tables.includes(table) || (await reach.isPurged(table))) continue;
    const canTell =
      table === erasure.table_name && findColumn(columnsOfRole(target, judgedPartOf(target)), erasure.column_name);
    if (canTell || (await reach.isClean(table, target.version)) || !(await reach.isClean(table, previous.version)))
      continue;
    const message = `Version ${target.version} of ${shortName(table)} may have rows that the erasure ${erasure.id} has yet to take out. Rewind it once that is done. To see what it waits for: tidegate erasures ${erasure.id}`;
    throw new TidegateError('not_rewindable', message);
  }
}
