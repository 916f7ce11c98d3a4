import type { Sql } from '@tidegate/database';
import type { Definitions, Pipeline } from '@tidegate/definitions';
import {
  type LatestOf,
  loadReadPins,
  loadUpdates,
  lockReadPins,
  planReads,
  type ReadPlan,
  type Situation,
  type Update,
  updatesInRun,
  updatesLastSeenBy,
  updatesNamedBy,
} from '@tidegate/gates';
import { newestVersionsWrittenBy } from '@tidegate/lake';
import { readCheckpoints } from '../stores/checkpoint.store.js';
import type { UpdateContext } from '../updates/update.context.js';

const noNumbers = () => Promise.resolve(new Map<string, number>());

/**
 * Loads what `planReads` decides by, for an update. The gates of one run take turns from here to the end of the
 * transaction.
 */
export async function loadSituation(sql: Sql, context: UpdateContext): Promise<Situation> {
  const { runId, revision, pipeline: reader, parameters } = context;
  const pipelines = upstreamPipelinesOf(revision, reader);
  const hasUpstream = pipelines.length > 0;

  // Only a pass can be stale, so only a reader behind a gate asks what the tasks before it wrote.
  const upstreamAttempts = reader.deciding.length > 0 ? await context.upstreamAttempts(sql) : [];
  if (reader.isGate) await lockReadPins(sql, runId);
  const [pins, updatedInRun, lastSaw, upstreamWrote, readBefore] = await Promise.all([
    hasUpstream ? loadReadPins(sql, context, pipelines) : noNumbers(),
    hasUpstream ? updatesInRun(sql, runId, pipelines) : noNumbers(),
    hasUpstream ? updatesLastSeenBy(sql, reader.name) : noNumbers(),
    upstreamAttempts.length > 0 ? newestVersionsWrittenBy(sql, upstreamAttempts) : noNumbers(),
    versionsReadBefore(sql, reader),
  ]);
  const updates = await loadCandidateUpdates(sql, revision, reader, [...pins.values(), ...lastSaw.values()]);
  return { definitions: revision, reader, parameters, updates, pins, updatedInRun, lastSaw, readBefore, upstreamWrote };
}

/**
 * Plans the reads of a reader that is in no run, such as a view behind gates. It goes by its gates' last passes, even if
 * they were edited since. It has no parameters, no pins and no tasks before it, and it takes no lock.
 */
export async function planWithoutRun(sql: Sql, definitions: Definitions, reader: Pipeline): Promise<ReadPlan> {
  const revision = { ...definitions, changedIn: new Map<string, number>() };
  const hasUpstream = upstreamPipelinesOf(revision, reader).length > 0;
  const [lastSaw, readBefore] = await Promise.all([
    hasUpstream ? updatesLastSeenBy(sql, reader.name) : noNumbers(),
    versionsReadBefore(sql, reader),
  ]);
  return planReads({
    definitions: revision,
    reader,
    parameters: {},
    updates: await loadCandidateUpdates(sql, revision, reader, [...lastSaw.values()]),
    pins: new Map(),
    updatedInRun: new Map(),
    lastSaw,
    readBefore,
    upstreamWrote: new Map(),
  });
}

/** The pipelines that write the reader's inputs, and the gates that decide their versions. */
function upstreamPipelinesOf(revision: Situation['definitions'], reader: Pipeline): string[] {
  const writers = [...reader.inputs.keys()].flatMap((table) => revision.datasets.get(table)?.pipeline ?? []);
  return [...new Set([...writers, ...reader.deciding])];
}

/** By table: the newest version that one of the reader's datasets has read. */
async function versionsReadBefore(sql: Sql, reader: Pipeline): Promise<Map<string, number>> {
  const ownTables = reader.datasets.map(({ table }) => table);
  const checkpoints = await readCheckpoints(sql, ownTables);
  const reads = [...checkpoints.values()].flatMap((checkpoint) => Object.entries(checkpoint.reads));
  // Where several datasets read one table, the newest version comes last, and so is the one in the map.
  return new Map(reads.sort(([, a], [, b]) => a - b));
}

/** Loads the updates that the reader may be given: those with these ids, the latest ones, and all that those name. */
async function loadCandidateUpdates(
  sql: Sql,
  revision: Situation['definitions'],
  reader: Pipeline,
  ids: readonly number[],
): Promise<Update[]> {
  const pipelines = upstreamPipelinesOf(revision, reader);
  if (pipelines.length === 0) return [];

  // Besides the latest update of each pipeline, each gate's latest that ran SQL as new as the revision's is needed.
  const latest: LatestOf[] = [
    ...pipelines.map((pipeline) => ({ pipeline, since: 0 })),
    ...reader.deciding.map((pipeline) => ({ pipeline, since: revision.changedIn.get(pipeline) })),
  ];
  const updates = await loadUpdates(sql, ids, latest);

  // These updates name others, which they cover or were built from. Lineage is stored whole, so one step is enough.
  const named = new Set(updates.flatMap(({ outcome }) => updatesNamedBy(outcome)));
  for (const { id } of updates) named.delete(id);
  if (named.size > 0) updates.push(...(await loadUpdates(sql, [...named])));
  return updates;
}
