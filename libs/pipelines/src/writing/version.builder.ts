import { Inject, Injectable } from '@nestjs/common';
import { Database } from '@tidegate/database';
import type { Dataset } from '@tidegate/definitions';
import { type BatchEngine, type CallOptions, ENGINE, type OriginCount, type Read } from '@tidegate/engine';
import {
  type BatchPaths,
  type CatalogFile,
  type DataFile,
  dataOfFiles,
  type FileRole,
  filesOf,
  filesWithStatisticsOf,
  Lake,
  NOTHING_REVISED,
  type Part,
  type Retraction,
  rowsIn,
  stageFiles,
  type StoredColumns,
  type TableVersion,
  type VersionContent,
  withNextColumns,
  type WrittenFile,
} from '@tidegate/lake';
import type { Column } from '@tidegate/sql';
import { mayHaveOrigins } from '../reading/file.ranges.js';
import type { QueryTools } from '../reading/key.set.js';
import { EventApplier } from './event.applier.js';
import { clusteringOf, writeClustered } from './file.clusterer.js';
import { widenDataFiles } from './file.widener.js';
import { refuseNulls } from './null.checker.js';
import { type Removal, rewriteFiles } from './row.remover.js';
import { writeRows } from './rows.writer.js';

/** One load of a source file: the origin that its rows carry, and the file's path. */
export type Origin = Pick<Retraction, 'origin' | 'path'>;

/** What is to change in a table. Paths are absolute. */
export interface Addition extends StoredColumns {
  /** The version to add to. It is undefined where the new rows are all that the table will have. */
  base: TableVersion | undefined;
  /** The rows that passed. For AUTO CDC they are events. */
  files: DataFile[];
  quarantine: DataFile[];
  /** For a materialized view, the new states of its stored aggregates. */
  states?: WrittenFile[];
  /** The loads whose rows are to be taken out. */
  retracts: readonly Origin[];
  /** The single rows that are taken out of `base`, with the files that were written again without them. */
  removal?: Removal;
  /** Whether the rows of AUTO CDC are to be made again, although no event touches them. */
  recomputes?: boolean;
  /** What the rows were made from, where a query made them. */
  inputs?: Read['inputs'];
}

export interface BuildOptions extends CallOptions, Pick<Read, 'parameters'> {
  paths: BatchPaths;
}

interface BuildTools extends QueryTools {
  options: QueryTools['options'] & BuildOptions;
}

/** What becomes of a table's data files. */
interface DataChange {
  added: WrittenFile[];
  removed: CatalogFile[];
  notes: string[];
}

const withRole = (files: readonly DataFile[], role: FileRole, rewritten = false): WrittenFile[] =>
  files.map((file) => ({ ...file, role, rewritten }));

/**
 * Makes the files of a version from rows that have been judged: it takes out what is retracted or removed, and applies change
 * events.
 */
@Injectable()
export class VersionBuilder {
  constructor(
    private readonly database: Database,
    private readonly lake: Lake,
    @Inject(ENGINE) private readonly engine: BatchEngine,
  ) {}

  async build(
    dataset: Dataset,
    addition: Addition,
    options: BuildOptions,
  ): Promise<{ content: VersionContent; notes: string[] }> {
    const { base, columns, change_columns } = addition;
    const { retracted, found } = await this.countRetracted(base, addition.retracts, options);
    const scratch = this.engine.newScratch();
    const tools = { engine: this.engine, options: { ...options, scratch } };
    const changing = change_columns
      ? this.applyEvents(dataset, { ...addition, change_columns }, retracted, tools)
      : this.appendRows(dataset, addition, found, tools);
    const { added, removed, notes } = await changing.finally(() => scratch.remove());
    const { removal } = addition;
    removed.unshift(...(removal?.removed ?? []));
    const { database, lake } = this;
    const widened =
      base && (await widenDataFiles({ ...tools, database, lake }, base, addition, { removed, paths: options.paths }));
    removed.push(...(widened?.removed ?? []));
    const files = [
      ...(widened?.added ?? []),
      ...(removal?.added ?? []),
      ...added,
      ...withRole(addition.quarantine, 'quarantine'),
      ...(addition.states ?? []),
    ];
    if (change_columns) files.push(...withRole(addition.files, 'changes'));
    const content = {
      table_name: dataset.table,
      comment: dataset.comment ?? null,
      columns,
      change_columns,
      retracted,
      revised: removal
        ? { ...NOTHING_REVISED, taken_out: removal.rows, taken_out_of_quarantine: removal.quarantined }
        : null,
      added: await stageFiles(this.lake.folder, dataset.table, files),
      removed,
    };
    return { content, notes };
  }

  /**
   * Counts the rows of these loads in a version, and finds the files that they are in. Loads that it took out before
   * don't count.
   */
  async countRetracted(
    version: TableVersion | undefined,
    loads: readonly Origin[],
    options: CallOptions,
  ): Promise<{ retracted: Retraction[]; found: OriginCount[] }> {
    if (loads.length === 0) return { retracted: [], found: [] };
    const { tables } = this.lake;
    const earlier = version ? await tables.retractionsOf(this.database, version) : [];
    const goneAlready = new Set(earlier.map(({ origin }) => origin));
    const wanted = loads.filter(({ origin }) => !goneAlready.has(origin));
    const origins = wanted.map(({ origin }) => origin);
    const countIn = async (part: Part) => {
      if (!version) return [];
      const files = await filesWithStatisticsOf(this.database, version, part);
      const skipped = files.filter((file) => !mayHaveOrigins(file, origins));
      const data = await tables.data(this.database, version, part, skipped);
      return this.engine.countOrigins(data, origins, options);
    };

    const found = await countIn(version?.change_columns ? 'changes' : 'data');
    const inQuarantine = await countIn('quarantine');
    const retracted = wanted.map(({ origin, path }): Retraction => {
      const rowsAmong = (counts: readonly OriginCount[]) => rowsIn(counts.filter((each) => each.origin === origin));
      return { origin, path, rows: rowsAmong(found), quarantined: rowsAmong(inQuarantine) };
    });
    return { retracted, found };
  }

  /**
   * Readers of the Delta log know nothing of origins, so the files that hold retracted rows are written again without
   * them.
   */
  private async appendRows(
    dataset: Dataset,
    addition: Addition,
    retractedRows: readonly OriginCount[],
    tools: BuildTools,
  ): Promise<DataChange> {
    const { base, columns, files, removal } = addition;
    const { options } = tools;
    await refuseNulls(this.engine, dataset, dataOfFiles(columns, files), options);
    const fresh = withRole(await this.clustered(dataset, columns, files, tools), 'data');
    if (!base || retractedRows.length === 0) return { added: fresh, removed: [], notes: [] };

    const touched = new Set(retractedRows.map(({ file }) => this.lake.folder.relativePath(dataset.table, file)));
    // A file that lost single rows has been written again already, without the retracted ones too.
    for (const { path } of removal?.removed ?? []) touched.delete(path);
    const old = (await filesOf(this.database, base, ['data'])).filter(({ path }) => touched.has(path));
    const rewrite = { part: 'data', old, without: retractedRows } as const;
    const { database, lake } = this;
    const kept = await rewriteFiles({ ...tools, database, lake }, withNextColumns(base, addition), rewrite, {
      path: options.paths.rewritten,
    });
    return { added: [...kept, ...fresh], removed: old, notes: [] };
  }

  private async applyEvents(
    dataset: Dataset,
    addition: Addition & { change_columns: Column[] },
    retracted: readonly Retraction[],
    tools: BuildTools,
  ): Promise<DataChange> {
    const { base, columns, recomputes = false } = addition;
    const { options } = tools;
    const sources = [...(addition.inputs ?? [])]
      .filter(([input, data]) => input.stream || data.kind === 'files')
      .map(([, data]) => data);
    const fresh = dataOfFiles(addition.change_columns, addition.files);
    const applier = new EventApplier(this.database, this.lake, tools, dataset, {
      base,
      columns,
      fresh,
      retracted,
      removal: addition.removal,
      recomputes,
      sources,
    });
    const { rows, removed, notes } = await applier.apply();
    const files = await writeRows(this.engine, rows, { columns, path: options.paths.data }, options);
    await refuseNulls(this.engine, dataset, dataOfFiles(columns, files), options);
    return {
      added: withRole(await this.clustered(dataset, columns, files, tools), 'data', removed.length > 0),
      removed,
      notes,
    };
  }

  /** Gives a batch's new files the shape that the table asks for, if they have too many rows for one file. */
  private async clustered(
    dataset: Dataset,
    columns: Column[],
    files: DataFile[],
    tools: BuildTools,
  ): Promise<DataFile[]> {
    const clustering = this.engine.takesShortcuts ? clusteringOf(dataset, columns) : undefined;
    if (!clustering || rowsIn(files) <= clustering.rowsPerFile) return files;
    const { folder } = this.lake;
    const { paths } = tools.options;
    await folder.store.prepare(paths.clustered);
    const pieces = await writeClustered(tools, dataOfFiles(columns, files), clustering, paths.clustered);
    await folder.discard(files.map(({ path }) => path));
    return pieces;
  }
}
