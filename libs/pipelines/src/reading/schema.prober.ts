import { Inject, Injectable, Optional } from '@nestjs/common';
import { connectorOf, type Shape } from '@tidegate/connectors';
import { type Problem, type Rename, shortName, TidegateError } from '@tidegate/core';
import { Database, withNewName } from '@tidegate/database';
import {
  type Dataset,
  type DatasetShape,
  declaredShape,
  type Definitions,
  describeDataset,
  describeRefresh,
  Findings,
  type Input,
  isOutside,
  type OutsideInput,
  type RefreshDescription,
  streamsTable,
} from '@tidegate/definitions';
import { type Engine, ENGINE } from '@tidegate/engine';
import { TableStore, type TableVersion } from '@tidegate/lake';
import { type Column, containsKind } from '@tidegate/sql';
import {
  type Checkpoint,
  evolveColumns,
  FullRefreshNeeded,
  hasNewClauses,
  queryOfFlows,
  readKey,
  requireContinuity,
  withoutNewNtz,
} from '../planning/checkpoint.policy.js';
import { loadsOf, readCheckpoints } from '../stores/checkpoint.store.js';
import { SourceLoader, type SourceOptions } from './source.loader.js';

export const TABLE_EFFECTS = ['created', 'new_rows_only', 'recomputed', 'needs_full_refresh'] as const;

/** The code for a source that only an admin may read before it is deployed. */
export const SOURCE_NOT_DEPLOYED = 'source_not_deployed';

/** What a change of definitions means for one table, at its next update. */
export interface TableEffect {
  table: string;
  effect: (typeof TABLE_EFFECTS)[number];
  reason: string | null;
}

export interface Probed {
  warnings: Problem[];
  tables: TableEffect[];
  /** How each materialized view of the probed pipelines can be refreshed. */
  views: RefreshDescription[];
}

/** What is on record about a table that has been written. */
interface StoredTable {
  version: TableVersion;
  checkpoint: Checkpoint;
  loadedPaths: ReadonlySet<string>;
}

export interface ProbeOptions {
  renames?: readonly Rename[];
  /** For a source that the caller may not reach, a sentence that says so. Such a source is not looked at. */
  whyOutOfReach?: (input: OutsideInput) => string | undefined;
}

/** What one call of `probe` works with, and has found so far. */
interface Probing extends Pick<ProbeOptions, 'whyOutOfReach'> {
  options: SourceOptions;
  findings: Findings;
  /** By table, the shapes of the datasets that have been described. */
  shapes: Map<string, DatasetShape>;
}

/** Checks pipelines against the sources as they are now, and against the tables that they have written. It writes nothing. */
@Injectable()
export class SchemaProber {
  constructor(
    private readonly sources: SourceLoader,
    @Inject(ENGINE) private readonly engine: Engine,
    /** These two are missing for a project that is checked without a server, and so has no tables. */
    @Optional() private readonly database?: Database,
    @Optional() private readonly tables?: TableStore,
  ) {}

  /** Throws what is wrong with the SQL of these `pipelines`. A source that can't be read now is only a warning. */
  async probe(
    before: Definitions | undefined,
    after: Definitions,
    pipelines: readonly string[],
    signal: AbortSignal,
    { renames = [], whyOutOfReach }: ProbeOptions = {},
  ): Promise<Probed> {
    const options = { signal, scratch: this.engine.newScratch(), connections: after.connections };
    const probing: Probing = { options, findings: new Findings(), shapes: new Map(), whyOutOfReach };
    const effects: TableEffect[] = [];
    const views: RefreshDescription[] = [];
    try {
      for (const dataset of after.datasets.values()) {
        const stored = await this.storedOf(dataset, renames);
        const toProbe = pipelines.includes(dataset.pipeline) ? dataset.query.inputs.filter(isOutside) : [];
        const sourceShapes = await this.probeSources(toProbe, stored, probing);
        const shape = await this.describe(dataset, stored, sourceShapes, probing);
        if (!shape) continue;
        probing.shapes.set(dataset.table, shape);
        if (dataset.kind === 'materialized_view' && pipelines.includes(dataset.pipeline))
          views.push(describeRefresh(dataset, (input) => declaredShape(input, probing.shapes)));
        const effect = effectOf(dataset, before?.datasets.get(dataset.table), shape, stored, effects);
        if (effect) effects.push({ table: dataset.table, ...effect });
      }
    } finally {
      await options.scratch.remove();
    }
    probing.findings.throwIfAny();
    return { warnings: probing.findings.warnings, tables: effects, views };
  }

  /** What is on record about a dataset's table, as it will be once these renames are made. */
  private async storedOf(dataset: Dataset, renames: readonly Rename[]): Promise<StoredTable | undefined> {
    const table = renames.find(({ to }) => to === dataset.table)?.from ?? dataset.table;
    const { database, tables } = this;
    if (!database || !tables) return undefined;
    const version = await tables.newest(database, table);
    const checkpoints = await readCheckpoints(database, [table]);
    const checkpoint = checkpoints.get(table);
    if (!version || !checkpoint) return undefined;
    const loads = await loadsOf(database, version);
    return {
      version,
      checkpoint: renames.reduce(withNewName, checkpoint),
      loadedPaths: new Set(loads.map(({ path }) => path)),
    };
  }

  /** The shapes of those sources that tell more than their options do. */
  private async probeSources(
    inputs: readonly OutsideInput[],
    stored: StoredTable | undefined,
    { options, findings, whyOutOfReach }: Probing,
  ): Promise<Map<Input, Shape>> {
    const shapes = new Map<Input, Shape>();
    for (const input of inputs) {
      const streamColumns = input.stream ? stored?.checkpoint.columns[readKey(input)] : undefined;
      const history = { columns: streamColumns ?? [], loadedPaths: stored?.loadedPaths ?? new Set<string>() };
      try {
        const refusal = whyOutOfReach?.(input);
        if (refusal) throw new TidegateError(SOURCE_NOT_DEPLOYED, refusal);
        const shape = await connectorOf(input).probe(input.source, history, this.sources.runtime(options));
        if (shape) shapes.set(input, shape);
      } catch (error) {
        if (!(error instanceof TidegateError)) throw error;
        findings.warn(error.code, `Its columns were not checked. ${error.reason}`, input.at);
      }
    }
    return shapes;
  }

  /** The dataset's shape. Undefined where its SQL has an error, which goes to the findings. */
  private async describe(
    dataset: Dataset,
    stored: StoredTable | undefined,
    sourceShapes: ReadonlyMap<Input, Shape>,
    { options, findings, shapes }: Probing,
  ): Promise<DatasetShape | undefined> {
    const existing = dataset.kind === 'streaming_table' ? stored?.version : undefined;
    const withStoredColumns = { ...dataset, query: queryOfFlows(dataset, dataset.query.flows, existing) };
    const shapeOfInput = (input: Input) => sourceShapes.get(input) ?? declaredShape(input, shapes);
    // The engine at hand is DuckDB, which can't tell the types of another engine's functions.
    const runsElsewhere = dataset.engine !== 'duckdb';
    try {
      return await this.engine.withDialect(
        (dialect) => describeDataset(withStoredColumns, shapeOfInput, runsElsewhere ? undefined : dialect),
        options,
      );
    } catch (error) {
      if (!(error instanceof TidegateError)) throw error;
      findings.error(error.code, error.reason, error.details.at ?? dataset.at);
      return undefined;
    }
  }
}

/** What the next update does to a dataset's table. `upstream` has the effects on the datasets before it. */
function effectOf(
  dataset: Dataset,
  deployed: Dataset | undefined,
  shape: DatasetShape,
  stored: StoredTable | undefined,
  upstream: readonly TableEffect[],
): Omit<TableEffect, 'table'> | undefined {
  const isChanged = deployed?.fingerprint !== dataset.fingerprint;
  if (!stored) return isChanged ? { effect: 'created', reason: null } : undefined;

  const rebuilt = upstream.find(({ table, effect }) => effect === 'needs_full_refresh' && streamsTable(dataset, table));
  if (rebuilt) return { effect: 'needs_full_refresh', reason: `It streams from ${shortName(rebuilt.table)}.` };
  const reason = whyItCannotGoOn(dataset, shape, stored);
  if (reason !== undefined) return { effect: 'needs_full_refresh', reason };

  if (!isChanged) return undefined;
  const isRecomputed = dataset.kind === 'materialized_view' || hasNewClauses(dataset, stored.checkpoint);
  return { effect: isRecomputed ? 'recomputed' : 'new_rows_only', reason: null };
}

/** Why a dataset needs a full refresh, if it does. A column whose type isn't known yet is left for the run to check. */
export function whyItCannotGoOn(
  dataset: Dataset,
  shape: DatasetShape,
  stored: Pick<StoredTable, 'version' | 'checkpoint'>,
  parameters: Readonly<Record<string, string>> = {},
): string | undefined {
  const typed = (columns: readonly Column[]) => columns.filter(({ type }) => !containsKind(type, 'unknown'));
  try {
    requireContinuity(dataset, stored.checkpoint, parameters);
    if (dataset.kind === 'streaming_table') {
      evolveColumns(
        dataset,
        stored.version,
        withoutNewNtz({ ...shape, columns: typed(shape.columns), judged: typed(shape.judged) }, stored.version),
      );
    }
    return undefined;
  } catch (error) {
    if (error instanceof FullRefreshNeeded) return error.explanation;
    throw error;
  }
}
