import { Inject, Injectable } from '@nestjs/common';
import {
  connectorOf,
  type CopyOptions,
  DataRoots,
  FileLedger,
  type FilesData,
  type FileSource,
  linkTo,
  type ListedFile,
  listSource,
  type PostgresLink,
  type SourceAccess,
  type SourceRuntime,
} from '@tidegate/connectors';
import { type Place, required, type Settings } from '@tidegate/core';
import type { Definitions, OutsideInput } from '@tidegate/definitions';
import { type BatchEngine, type CallOptions, type Engine, ENGINE } from '@tidegate/engine';
import { SETTINGS } from '@tidegate/runtime';
import { locate, realPathOf } from '@tidegate/storage';
import { valuesOfBound } from './bound.values.js';
import { namesOf, queryOver } from './data.query.js';
import type { SkippingOptions } from './file.skipper.js';

export interface SourceOptions extends CopyOptions, Pick<Definitions, 'connections'>, Partial<SkippingOptions> {}

/** Gives the connectors what they need to reach and read their sources. It knows nothing of tables. */
@Injectable()
export class SourceLoader {
  readonly ledger: FileLedger;

  constructor(
    private readonly roots: DataRoots,
    @Inject(ENGINE) private readonly engine: Engine,
    @Inject(SETTINGS) private readonly settings: Pick<Settings, 'secrets' | 'settleMs'>,
    /** The engine that is to read the files. */
    @Inject(ENGINE) private readonly reader: BatchEngine,
  ) {
    this.ledger = new FileLedger(roots.stores, settings.settleMs);
  }

  /** A loader like this one, for files that another engine is to read. */
  readingWith(reader: BatchEngine): SourceLoader {
    return new SourceLoader(this.roots, this.engine, this.settings, reader);
  }

  /** What a connector works with during one batch or query. */
  runtime(options: SourceOptions): SourceRuntime {
    const { engine } = this;
    const { parameters, skipsNoFiles } = options;
    const tools = parameters && !skipsNoFiles ? { engine, options: { ...options, parameters } } : undefined;
    return {
      ...this.access(options),
      scratch: options.scratch,
      signal: options.signal,
      ledger: this.ledger,
      discoverColumns: (files) => this.reader.discoverColumns(files, options),
      importCopy: (copy, paths) => engine.importCopy(copy, paths, options),
      copyFiles: (files, path) => this.copyFiles(files, path, options),
      valuesOfBound: tools && ((bound, column) => valuesOfBound(tools, bound, column)),
    };
  }

  /** A JSON value that changes when a source has new input. Undefined where its connector can't tell. */
  newInputMarker(input: OutsideInput, definitions: Pick<Definitions, 'connections'>): Promise<unknown> {
    return connectorOf(input).newInputMarker(input.source, this.access(definitions));
  }

  /** A JSON value that stands for all of a source's rows. Undefined unless the input `hasKnownContents`. */
  async contentsMarker(input: OutsideInput): Promise<unknown> {
    return connectorOf(input).contentsMarker?.(input.source, this.roots);
  }

  /** The files that a source has now. An empty file is listed only if its path is among `hadRows`. */
  async list(source: FileSource, hadRows?: ReadonlySet<string>): Promise<ListedFile[]> {
    return (await listSource(source, this.roots, hadRows)).listing;
  }

  /** Where a file's name, or a folder's, leads once links are followed. */
  realPathOf(name: string): Promise<string> {
    return realPathOf(locate(this.roots.first, name));
  }

  /** The means to open one of the project's connections to PostgreSQL. */
  link(user: { connection: string; at?: Place }, definitions: Pick<Definitions, 'connections'>): PostgresLink {
    return linkTo(user, this.access(definitions));
  }

  private async copyFiles(
    files: readonly FilesData[],
    path: string,
    options: CallOptions,
  ): ReturnType<SourceRuntime['copyFiles']> {
    const { columns } = required(files[0], 'some files');
    const tables = Object.fromEntries(files.map((data, index) => [`part${index}`, data]));
    const selects = Object.keys(tables).map((name) => `SELECT ${namesOf(columns)} FROM ${name}`);
    const batch = {
      ...queryOver(selects.join(' UNION ALL '), tables),
      columns,
      expectations: [],
      output: { data: path },
    };
    const { rowsIn, rescued } = await this.engine.runBatch({ ...batch, writesEmptyFile: true }, options);
    return { rows: rowsIn, rescuedExample: rescued.example };
  }

  private access({ connections }: Pick<Definitions, 'connections'>): SourceAccess {
    return { roots: this.roots, secrets: this.settings.secrets, connections };
  }
}
