import { type ListedFile, someNames } from '@tidegate/connectors';
import { counted, required, shortName, TidegateError } from '@tidegate/core';
import { fileSourceOf, takesDeliveries } from '@tidegate/definitions';
import { type TableVersion, versionsBetween } from '@tidegate/lake';
import {
  type Checkpoint,
  checkpointBefore,
  contentKey,
  cursorFilesOf,
  type Load,
  loadsOf,
  originOfLoad,
  readCheckpoints,
  type SourceLoader,
  type Stream,
} from '@tidegate/pipelines';
import type { Subject } from '../table.operator.js';

/** Where a rewound table goes on from. */
export interface StreamPlaces {
  checkpoint: Checkpoint;
  /** The source files that it has loaded since the target, and forgets. */
  filesToLoad: number;
  /** Sentences on the input that it can't read again. */
  losses: string[];
}

/** The checkpoint that a table had at the version `target`. A stream that can't go back there stays where it is now. */
export async function placeInStreams(
  subject: Subject,
  target: TableVersion,
  sources: SourceLoader,
): Promise<StreamPlaces> {
  const { dataset, tools } = subject;
  const current = required((await readCheckpoints(tools.database, [dataset.table])).get(dataset.table), 'a checkpoint');
  const checkpoint = await checkpointAt(subject, target, current);
  if (checkpoint.kind !== dataset.kind || Boolean(target.change_columns) !== Boolean(dataset.cdc)) {
    const message = `At version ${target.version}, ${shortName(dataset.table)} was another kind of dataset than it is now. Deploy its old definition first.`;
    throw new TidegateError('not_rewindable', message);
  }
  // Without a signature and a basis, a view's next refresh is a full one. The indexes of files that stay must still be removed once no rule needs them.
  Object.assign(checkpoint, {
    is_rewound: true,
    signature: undefined,
    basis: undefined,
    has_key_indexes: current.has_key_indexes,
  });
  if (!takesDeliveries(dataset)) return { checkpoint, filesToLoad: 0, losses: [] };

  const losses: string[] = [];
  for (const [key, stream] of Object.entries(checkpoint.streams)) {
    const now = current.streams[key];
    if (!now || (await canGoOnFrom(subject, stream))) continue;
    checkpoint.streams[key] = now;
    if (now.version !== undefined) checkpoint.reads[now.source] = now.version;
    losses.push(
      `What it has read of ${shortName(stream.source)} since can no longer be told apart, so it would go without those rows.`,
    );
  }

  const forgotten = await loadsSince(subject, target);
  const gone = await noLongerThere(subject, forgotten, sources);
  if (gone.length > 0)
    losses.push(
      `It would lose the rows of ${counted(gone.length, 'file')} that it loaded since, and can't load again as it was: ${someNames(gone)}.`,
    );
  return { checkpoint, filesToLoad: forgotten.length - gone.length, losses };
}

async function checkpointAt(
  { dataset, previous, tools }: Subject,
  target: TableVersion,
  current: Checkpoint,
): Promise<Checkpoint> {
  const { database } = tools;
  const later = await versionsBetween(database, dataset.table, target.version + 1, previous.version);
  const next = later.find(({ attempt_id, operation }) => attempt_id !== null || operation?.kind === 'rewind');
  if (!next) return structuredClone(current);
  const stored = await checkpointBefore(database, dataset.table, next.version);
  if (stored) return stored;

  // A view's checkpoints are not kept, nor were any before format 3. What a version has read of other tables is on its record.
  const checkpoint = { ...structuredClone(current), reads: { ...target.built_from } };
  if (current.kind === 'materialized_view') return checkpoint;
  const streams = Object.values(checkpoint.streams).filter(({ version }) => version !== undefined);
  const isKnown =
    cursorFilesOf(current).length + current.done.length === 0 &&
    !current.slices &&
    target.base_version === previous.base_version;
  if (!isKnown || streams.some(({ source }) => !Object.hasOwn(target.built_from, source))) {
    const message = `Where ${shortName(dataset.table)} stood in its streams at version ${target.version} is no longer on record. Name a later version, or refresh it in full.`;
    throw new TidegateError('not_rewindable', message);
  }
  for (const stream of streams) stream.version = target.built_from[stream.source];
  return checkpoint;
}

/**
 * Whether it can still be told what a source has gained since this place in its stream. It throws where the source has been
 * built afresh: the old rows would then have no parents there, so no later correction or erasure would find them.
 */
async function canGoOnFrom(
  { dataset, tools: { database, lake } }: Subject,
  { source, version, cursor }: Stream,
): Promise<boolean> {
  if (cursor?.seen)
    return (await lake.folder.store.stat(lake.folder.absolutePath(dataset.table, cursor.seen))) !== undefined;
  if (version === undefined) return true;
  const newest = await lake.tables.newest(database, source);
  if (newest && newest.base_version > version) {
    const [name, sourceName] = [dataset.table, source].map(shortName);
    const message = `${sourceName} has been built afresh since that version of ${name} read it. Rewind ${sourceName} first, or refresh ${name} in full.`;
    throw new TidegateError('not_rewindable', message);
  }
  return newest !== undefined && !(await lake.tables.version(database, source, version)).expired;
}

/** The loads whose rows the table has now, and didn't have at the target. */
async function loadsSince({ previous, tools: { database, lake } }: Subject, target: TableVersion): Promise<Load[]> {
  const swapped = new Set((await lake.tables.retractionsOf(database, previous)).map(({ origin }) => origin));
  const had = new Set((await loadsOf(database, target)).map(contentKey));
  const loads = await loadsOf(database, previous);
  return loads.filter(
    (load) => !load.retracted && !load.isWhole && !had.has(contentKey(load)) && !swapped.has(originOfLoad(load).origin),
  );
}

/** The loads whose files are gone, or have other content now. */
async function noLongerThere({ dataset }: Subject, loads: readonly Load[], sources: SourceLoader): Promise<Load[]> {
  if (loads.length === 0) return [];
  const listed = new Map<string, ListedFile>();
  for (const source of dataset.query.inputs.flatMap((input) => fileSourceOf(input) ?? [])) {
    for (const file of await sources.list(source)) listed.set(file.path, file);
  }
  const gone: Load[] = [];
  for (const load of loads) {
    const file = listed.get(load.path);
    if (!file || (await sources.ledger.compare([file], [load])).changed.length > 0) gone.push(load);
  }
  return gone;
}
