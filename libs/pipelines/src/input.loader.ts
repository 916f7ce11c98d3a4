import { TidegateError } from '@tidegate/core';
import type { Database } from '@tidegate/database';
import type { FileSource, TableInput } from '@tidegate/definitions';
import type { CallOptions, Engine, FilesData, InputData } from '@tidegate/engine';
import type { TableStore, TableVersion } from '@tidegate/lake';
import { type DataRoots, type ListedFile, listFiles, withLayouts } from '@tidegate/sources';
import type { Column } from '@tidegate/sql';

/** Turns a query's inputs into what the engine takes: lists of files, with their columns. */
export class InputLoader {
  constructor(
    private readonly database: Database,
    private readonly tables: TableStore,
    private readonly roots: DataRoots,
    private readonly engine: Engine,
  ) {}

  /** With `after`, only the rows that were appended since that version. */
  async table(
    { quarantine }: TableInput,
    version: TableVersion,
    after?: number,
  ): Promise<Extract<InputData, { kind: 'table' }>> {
    return { kind: 'table', quarantine, ...(await this.tables.data(this.database, version, { quarantine, after })) };
  }

  list(source: FileSource): Promise<ListedFile[]> {
    return listFiles(source, this.roots);
  }

  async files(
    source: FileSource,
    listed: readonly ListedFile[],
    known: Column[],
    options: CallOptions,
  ): Promise<FilesData> {
    const files = await withLayouts(listed, source);
    const columns = await this.engine.discoverColumns({ source, files, columns: known }, options);
    if (columns.length > 0) return { kind: 'files', source, files, columns };
    const message = `There are no rows in ${source.path} yet, so its columns are unknown. Deliver a file, or give read_files a schema.`;
    throw new TidegateError('no_input_files', message, { at: source.at });
  }
}
