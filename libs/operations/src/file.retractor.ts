import path from 'node:path';
import { Injectable } from '@nestjs/common';
import { DataRoots } from '@tidegate/connectors';
import { listed, required, shortName, suggest, TidegateError } from '@tidegate/core';
import { Database } from '@tidegate/database';
import { tablesDownstreamOf } from '@tidegate/definitions';
import { type Actor, audit } from '@tidegate/events';
import { operationBy, rowsIn } from '@tidegate/lake';
import {
  type Load,
  loadsOf,
  markRetracted,
  originOfLoad,
  SourceLoader,
  tablesLoadingToo,
  VersionBuilder,
} from '@tidegate/pipelines';
import { TableFinder } from '@tidegate/queries';
import { DefinitionStore } from '@tidegate/revisions';
import { locate } from '@tidegate/storage';
import {
  type OperationContext,
  requireReason,
  type RetractOperation,
  type RetractRequest,
} from './operation.request.js';
import { type Prepared, type Subject, TableOperator } from './table.operator.js';

/** What a retraction took out or, in a dry run, would take out. */
export interface RetractResult {
  table: string;
  pipeline: string;
  file: string;
  dry_run: boolean;
  /** The file's rows in the table or, for AUTO CDC, its events. */
  rows: number;
  /** The file's open rows in the quarantine. */
  quarantined: number;
  /** The tables that loaded the file too, and share a gate with this one. They lose its rows at their next update. */
  also_loaded_by: string[];
  /** The tables that are built from this one or from `also_loaded_by`. They follow at their next update. */
  downstream: string[];
  version: number | null;
}

/** Takes the rows of one source file out of the table that loaded it. It reads the table, and no source file. */
@Injectable()
export class FileRetractor {
  constructor(
    private readonly database: Database,
    private readonly definitions: DefinitionStore,
    private readonly roots: DataRoots,
    private readonly sources: SourceLoader,
    private readonly finder: TableFinder,
    private readonly builder: VersionBuilder,
    private readonly operator: TableOperator,
  ) {}

  retract({ table, request, actor }: RetractOperation, context: OperationContext): Promise<RetractResult> {
    const isDryRun = request.dry_run ?? false;
    if (!isDryRun) requireReason(actor, 'A retraction');
    return this.operator.operate({ kind: 'retract', table, isDryRun }, context, (subject) =>
      this.prepare(subject, request, actor, context.signal),
    );
  }

  private async prepare(
    { dataset, previous, paths }: Subject,
    request: RetractRequest,
    actor: Actor,
    signal: AbortSignal,
  ): Promise<Prepared<RetractResult>> {
    const { table, pipeline } = dataset;
    const loadsOfFile = this.findLoads(await loadsOf(this.database, previous), table, request.file);
    const loads = onlyLoadedIn(loadsOfFile, table, request.loaded_in);
    const file = required(loads[0], 'a load of the file').path;
    const retracts = loads.map(originOfLoad);
    const addition = { ...previous, base: previous, files: [], quarantine: [], retracts };
    const options = { signal, paths, parameters: await this.finder.parameters(previous) };
    const content = request.dry_run ? undefined : (await this.builder.build(dataset, addition, options)).content;
    const { retracted } = content ?? (await this.builder.countRetracted(previous, retracts, options));

    const definitions = await this.definitions.current();
    const alsoLoadedBy = await tablesLoadingToo(this.database, this.sources, definitions, { table, loads });
    const counts = {
      rows: rowsIn(retracted),
      quarantined: retracted.reduce((sum, each) => sum + each.quarantined, 0),
    };
    const result = {
      table,
      pipeline,
      file,
      dry_run: !content,
      ...counts,
      also_loaded_by: alsoLoadedBy,
      downstream: tablesDownstreamOf(definitions, [table, ...alsoLoadedBy]),
      version: null,
    };
    if (!content) return { result };
    const operation = operationBy(actor, { kind: 'retract', rows: counts.rows });
    return {
      result,
      change: {
        content,
        operation,
        record: async (sql, version) => {
          await markRetracted(sql, table, loads);
          await audit(sql, actor, 'table.retract', table, { file, ...counts, version }, [pipeline]);
        },
      },
    };
  }

  /**
   * The loads of one file that can still be retracted. Throws if there are none. The file is named by its path, or by
   * its name alone if no other file has that name.
   */
  private findLoads(allLoads: readonly Load[], table: string, written: string): Load[] {
    const refusal = (reason: string) => new TidegateError('not_retractable', `${shortName(table)} ${reason}`);
    const wantedPath = this.roots.nameOf(locate(this.roots.first, written));
    const streamed = allLoads.filter(({ isWhole }) => !isWhole);
    const loadedPaths = [...new Set(streamed.map((load) => load.path))];
    if (loadedPaths.length === 0) {
      throw refusal(
        'has loaded no files as a stream. Name the table that reads them with STREAM read_files, and the others follow.',
      );
    }

    const [match, otherMatch] = loadedPaths.includes(wantedPath)
      ? [wantedPath]
      : loadedPaths.filter((each) => path.posix.basename(each) === written);
    if (match === undefined)
      throw refusal(`has not loaded ${wantedPath}. ${suggest(wantedPath, loadedPaths.slice(-1000))}`);
    if (otherMatch !== undefined)
      throw refusal(
        `has loaded several files named ${written}, such as ${match} and ${otherMatch}. Give the whole path.`,
      );

    const loads = streamed.filter((load) => load.path === match && !load.retracted);
    if (loads.length === 0) throw refusal(`has had ${match} retracted already.`);
    return loads;
  }
}

/** The loads that made the wanted version, or all loads if no version is asked for. Throws if that leaves none. */
function onlyLoadedIn(loads: readonly Load[], table: string, wanted: number | undefined): readonly Load[] {
  const found = loads.filter(({ version }) => wanted === undefined || version === wanted);
  if (found.length > 0) return found;
  const versions = listed(loads.map(({ version }) => String(version)));
  const message = `${shortName(table)} didn't load that file in version ${wanted}. Its loads are those of version ${versions}.`;
  throw new TidegateError('not_retractable', message);
}
