import { isOfTable, type ListedFile, originOf } from '@tidegate/connectors';
import { FILES_AT_ONCE } from '@tidegate/core';
import type { Sql } from '@tidegate/database';
import { type Dataset, type Definitions, type Input, reachable } from '@tidegate/definitions';
import type { BatchEngine, CallOptions, InputData } from '@tidegate/engine';
import pMap from 'p-map';
import type { BatchRuntime } from '../batches/batch.runtime.js';
import { Lineage, newestAmong } from '../fitness/lineage.js';
import type { BatchPlan } from '../planning/batch.plan.js';
import { queryOver } from '../reading/data.query.js';
import { everyLoadOf, filesLoadedByOtherRuns, newestLoadsOfPaths, originOfLoad } from '../stores/checkpoint.store.js';
import type { RunFamily } from '../updates/update.context.js';
import type { BatchContents } from './delivery.policy.js';
import { contentKey } from './rejection.js';

/** The batch whose contents are asked for. */
interface Subject {
  dataset: Dataset;
  plan: BatchPlan;
  definitions: Pick<Definitions, 'datasets'>;
  family: RunFamily;
}

/** Finds the source files that a stream's batch has rows of, whether it reads them itself or through other tables. */
export async function readContents(
  sql: Sql,
  { engine, loader }: BatchRuntime,
  { dataset, plan, definitions, family }: Subject,
  options: CallOptions,
): Promise<BatchContents> {
  const nextVersion = (plan.previous?.version ?? -1) + 1;
  const describe = async (file: ListedFile) => {
    const { path, sha256 } = await loader.sources.ledger.seal(file);
    return { path, sha256, origin: originOf(dataset.table, nextVersion, path) };
  };
  const streamedFiles = plan.files.filter(({ isWhole }) => !isWhole);
  // OPTIMIZE can mix a Delta table's rejected rows with newer ones, so they are judged as those of a database are.
  const plainFiles = streamedFiles.filter((file) => !isOfTable(file));
  const ownFiles = await pMap(plainFiles, describe, { concurrency: FILES_AT_ONCE });

  const origins = await originsOfStreamedRows(engine, plan, options);
  const upstreamFiles =
    origins.size > 0 ? await loadsWithOrigins(sql, streamsAbove(definitions, dataset), origins) : [];
  const tracedOrigins = new Set(upstreamFiles.map(({ origin }) => origin));

  const files = [...ownFiles, ...upstreamFiles];
  const loadedByOthers = await filesLoadedByOtherRuns(sql, files, [...family.members]);
  const oldContents = new Set(loadedByOthers.map(contentKey));
  return {
    files: files.map((file) => ({ ...file, isFromThisRun: !oldContents.has(contentKey(file)) })),
    hasUntracedRows: origins.size > tracedOrigins.size || plainFiles.length < streamedFiles.length,
    hasRetractions: plan.retracts.length > 0,
  };
}

/** The origins of the new rows that a batch streams from other tables. Null stands for rows that have none. */
async function originsOfStreamedRows(engine: BatchEngine, plan: BatchPlan, options: CallOptions) {
  const origins = new Set<string | null>();
  for (const [input, data] of plan.inputs) {
    if (!hasStreamedRows(input, data)) continue;
    const isNew = data.hasReplacements ? '_tidegate_trace.replaces IS NOT TRUE' : 'true';
    const sql = `SELECT DISTINCT string(_tidegate_trace.origin) FROM t WHERE ${isNew}`;
    const read = queryOver(sql, { t: data }, { traced: true });
    const { rows } = await engine.query(read, data.rows, options);
    for (const [origin] of rows) origins.add(typeof origin === 'string' ? origin : null);
  }
  return origins;
}

/** An origin is a hash, so the only way back to its file is to hash each load of the tables that it may have come from. */
async function loadsWithOrigins(sql: Sql, tables: readonly string[], origins: ReadonlySet<string | null>) {
  const loads = await everyLoadOf(sql, tables);
  return loads
    .map((load) => ({ ...originOfLoad(load), sha256: load.sha256 }))
    .filter(({ origin }) => origins.has(origin));
}

function hasStreamedRows(input: Input, data: InputData): data is Extract<InputData, { kind: 'table' }> {
  return input.stream && data.kind === 'table' && data.rows > 0;
}

/** Whether the batch may have rows of a file by one of these paths. It costs far less than to read the batch's contents. */
export async function mayHavePaths(
  sql: Sql,
  subject: Omit<Subject, 'family'>,
  paths: readonly string[],
): Promise<boolean> {
  const { dataset, plan, definitions } = subject;
  if (paths.length === 0) return false;
  const wanted = new Set(paths);
  if (plan.files.some(({ path }) => wanted.has(path))) return true;

  const newestLoads = await newestLoadsOfPaths(sql, streamsAbove(definitions, dataset), paths);
  if (newestLoads.length === 0) return false;
  const readBefore = plan.kind === 'append' ? plan.last?.reads : undefined;
  const takenIn = newestAmong(await new Lineage(sql).followedBy(readBefore ?? {}));
  return newestLoads.some(({ table_name, version }) => version > (takenIn.get(table_name) ?? -1));
}

/** The tables whose rows reach the dataset through streams, directly or not. */
function streamsAbove({ datasets }: Subject['definitions'], dataset: Dataset): string[] {
  return [...reachable([dataset.table], (table) => streamedTables(datasets.get(table)))];
}

function streamedTables(dataset: Dataset | undefined): string[] {
  return (dataset?.query.inputs ?? []).flatMap((input) =>
    input.kind === 'table' && input.stream ? [input.table] : [],
  );
}
