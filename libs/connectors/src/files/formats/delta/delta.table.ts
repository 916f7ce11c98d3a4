import { FILES_AT_ONCE, messageOf, sameName, TidegateError } from '@tidegate/core';
import { below, locate } from '@tidegate/storage';
import pMap from 'p-map';
import type { DataRoots } from '../../data.roots.js';
import type { ListedFile } from '../../file.lister.js';
import type { FileSource } from '../../file.options.js';
import type { SourceListing } from '../table.format.js';
import type { AddedFile, DeltaSnapshot } from './delta.actions.js';
import { DELTA_LOG, DeltaLog } from './delta.log.reader.js';
import { columnsOfDeltaTable, refuseDeletionVector, requireReadable } from './delta.protocol.js';

/** A Delta table that a source names, at its newest version. */
export class DeltaTable {
  private constructor(
    private readonly source: FileSource,
    private readonly roots: DataRoots,
    private readonly folder: string,
    readonly log: DeltaLog,
    readonly snapshot: DeltaSnapshot,
  ) {}

  /** Does `work` with the table. Whatever goes wrong is put in the user's terms. */
  static async use<T>(source: FileSource, roots: DataRoots, work: (table: DeltaTable) => Promise<T>): Promise<T> {
    try {
      const folder = await roots.admit(locate(roots.first, source.path), source.at);
      const log = await DeltaLog.open(folder, roots);
      if (log.newest < 0)
        throw new Error(`it has no ${DELTA_LOG}. Give the folder of the whole table, with no wildcard.`);
      const snapshot = await log.snapshot();
      requireReadable(snapshot);
      return await work(new DeltaTable(source, roots, folder, log, snapshot));
    } catch (cause) {
      if (cause instanceof TidegateError) throw cause;
      const message = `Can't read the Delta table ${source.path}: ${messageOf(cause)}`;
      throw new TidegateError('unreadable_file', message, { at: source.at, cause });
    }
  }

  /** A file's name in messages and checkpoints. */
  nameOf(file: Pick<AddedFile, 'path'>): string {
    return this.roots.nameOf(locationOf(locate(this.roots.first, this.source.path), file));
  }

  /** Some of the table's files, with the options to read them by. */
  async listingOf(files: Iterable<AddedFile>): Promise<SourceListing> {
    const { columns, physicalColumns } = columnsOfDeltaTable(this.snapshot);
    const partitionColumns = (this.snapshot.metadata.partitionColumns ?? []).map((name) => {
      const position = columns.findIndex((column) => sameName(column.name, name));
      return { name, physicalName: physicalColumns[position]?.name ?? name };
    });
    const describe = async (file: AddedFile): Promise<ListedFile> => {
      refuseDeletionVector(file);
      const realPath = await this.roots.admit(locationOf(this.folder, file), this.source.at);
      const stored = await this.roots.stores.of(realPath).stat(realPath);
      const path = this.nameOf(file);
      if (!stored?.size)
        throw new Error(`its log names the file ${path}, which is gone. If VACUUM has removed it, refresh in full.`);
      // The protocol takes empty text for NULL, whatever the column's type.
      const partition = partitionColumns.map(({ name, physicalName }) => ({
        name,
        value: file.partitionValues?.[physicalName] || undefined,
      }));
      return { path, realPath, size: stored.size, modifiedMs: stored.modifiedMs, etag: stored.etag, partition };
    };
    const listing = await pMap(files, describe, { concurrency: FILES_AT_ONCE });
    return { source: { ...this.source, schema: columns, physicalColumns, evolution: 'none' }, listing };
  }
}

/** A path in a log is a URI: relative to the table's folder or, as in a shallow clone, whole. */
function locationOf(folder: string, { path: uri }: Pick<AddedFile, 'path'>): string {
  const decoded = decodeURIComponent(uri);
  if (/^s3[an]?:\/\//.test(uri)) return decoded.replace(/^s3[an]?/, 's3');
  if (uri.startsWith('file:')) return decoded.replace(/^file:\/*/, '/');
  if (/^\w+:\//.test(uri)) throw new Error(`its log names the file ${uri}, which is neither on a disk nor on S3.`);
  return locate(folder, decoded);
}

/** Throws where Parquet files are read from a Delta table's `folder`, and the table no longer has one of them. */
export async function refuseRemovedFiles(
  folder: string,
  listing: readonly ListedFile[],
  source: FileSource,
  roots: DataRoots,
): Promise<void> {
  const inFolder = listing.filter(({ realPath }) => below(folder, realPath) !== undefined);
  if (inFolder.length === 0) return;
  const table = roots.nameOf(folder) || '.';
  const refuse = (problem: string, cause?: unknown) =>
    new TidegateError('unreadable_file', `${problem} Read the table: read_files('${table}', format => 'delta').`, {
      at: source.at,
      cause,
    });
  const log = await DeltaLog.open(folder, roots);
  if (log.newest < 0) return;
  const { files } = await log.snapshot().catch((cause: unknown) => {
    throw refuse(
      `${table} is a Delta table, and it can't be told which of its files count: ${messageOf(cause)}`,
      cause,
    );
  });
  const whole = [...files.values()].filter(({ deletionVector }) => !deletionVector?.storageType);
  const current = new Set(whole.map((file) => locationOf(folder, file)));
  const removed = inFolder.find(({ realPath }) => !current.has(realPath));
  if (removed)
    throw refuse(
      `Can't read ${removed.path} as Parquet: it has rows that are no part of the Delta table ${table} now.`,
    );
}
