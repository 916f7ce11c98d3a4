import type { Rename } from '@tidegate/core';
import { type Dataset, type Definitions, takesDeliveries, withAncestors } from '@tidegate/definitions';
import {
  divideBatch,
  erasuresOf,
  everyLoadOf,
  isRunWaiver,
  loadRejections,
  originOfLoad,
  readCheckpoints,
  waiversInForce,
} from '@tidegate/pipelines';
import { NO_DECISIONS, type PastDecisions } from '../sandbox.batch.js';
import { originInSandbox, type ServerTools, type TablePosition } from './server.inputs.js';

/** What a server has of a dataset that has been written. */
export interface StoredTable extends TablePosition {
  /** The table's name on the server, which differs from the dataset's where `renamed_from` is still to take effect. */
  name: string;
}

/** The renames that a deploy of these definitions would make. */
export function pendingRenames({ datasets }: Definitions, isWritten: (table: string) => boolean): Rename[] {
  return [...datasets.values()].flatMap(({ table: to, renamedFrom: from }) =>
    from !== undefined && isWritten(from) && !isWritten(to) ? [{ from, to }] : [],
  );
}

export async function storedTableOf({ database, lake }: ServerTools, name: string): Promise<StoredTable | undefined> {
  const version = await lake.tables.newest(database, name);
  const checkpoint = (await readCheckpoints(database, [name])).get(name);
  return version && checkpoint && { name, version, checkpoint };
}

/** The waivers, erasures and rejected deliveries that a batch of the dataset would meet. `name` is its table's. */
export async function pastDecisionsOf(
  { database, lake, options }: ServerTools,
  definitions: Definitions,
  dataset: Dataset,
  name: string,
): Promise<PastDecisions> {
  const inForce = await waiversInForce(database, { ...dataset, table: name }, options.parameters);
  const waivers = inForce
    .filter(({ note }) => !isRunWaiver(dataset, note))
    .map((waiver) => ({ ...waiver, fingerprintsPath: lake.folder.batchPaths(name, waiver.attemptId).fingerprints }));
  const erasures = await erasuresOf(database, name);
  const rejections = takesDeliveries(dataset) ? await loadRejections(database, name) : [];
  const standing = rejections.filter(({ state }) => state === 'rejected' || state === 'held');
  if (standing.length === 0) return { ...NO_DECISIONS, waivers, erasures };

  // A rejected file's rows have the origin of its load upstream or, where the sandbox has read it, one of the sandbox's.
  const rejected = standing.flatMap(({ files }) => files ?? []);
  const paths = new Set(rejected.map(({ path }) => path));
  const loads = await everyLoadOf(database, [...withAncestors(definitions, [dataset.table])]);
  const files = [
    ...loads.filter(({ path }) => paths.has(path)).map((load) => ({ ...load, ...originOfLoad(load) })),
    ...rejected.map((file) => ({ ...file, origin: originInSandbox(file.path) })),
  ];
  const contents = {
    files: files.map((file) => ({ ...file, isFromThisRun: false })),
    hasUntracedRows: true,
    hasRetractions: false,
  };
  return { deliveries: divideBatch(standing, contents, '', false), waivers, erasures };
}

/** Whether some input has been rejected, and waits for the table's next batch. */
export const hasRejectedInput = ({ deliveries }: PastDecisions) =>
  deliveries.some(({ earlier }) => earlier !== undefined);
