import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { required } from '@tidegate/core';
import { Database, Sql } from '@tidegate/database';
import type { Definitions } from '@tidegate/definitions';
import {
  type CatalogFile,
  columnsOfRole,
  expireVersionsWith,
  findLakeTable,
  forgetRangesOfDeleted,
  Lake,
  markDeleted,
  operationBy,
  replaceFile,
  revisedFolderOf,
  type StagedFile,
  stageFiles,
  typesOfFile,
  unchangedContent,
  withMoreRows,
} from '@tidegate/lake';
import { OperationCommitter, startOfOperationsUnderWay, TableBusy } from '@tidegate/operations';
import { type ChangeTools, type Erasure, rewriteFiles, sumOf } from '@tidegate/pipelines';
import { locate } from '@tidegate/storage';
import { DeltaLogKeeper } from '../delta-log.keeper.js';
import { lockRetention } from '../hold.store.js';
import { LakeSweeper } from '../lake.sweeper.js';
import { versionsInUse } from '../version.usage.js';
import type { Copies, FoundRows } from './copy.finder.js';
import { forgetQuotedRows } from './quoted.rows.js';

/** A file, and the copy without the erased rows that is to take its place. */
interface Replacement {
  old: CatalogFile;
  copy: StagedFile & { width: number };
}

/** Takes an erasure's rows out of all that one table has stored. Each step can be done again, so a kill loses nothing. */
@Injectable()
export class TablePurger {
  constructor(
    private readonly database: Database,
    private readonly lake: Lake,
    private readonly committer: OperationCommitter,
    private readonly sweeper: LakeSweeper,
    private readonly logs: DeltaLogKeeper,
  ) {}

  /** Throws `TableBusy` where the table is being updated, or `isStillFree` finds that a version is wanted after all. */
  async purge(
    tools: ChangeTools,
    {
      erasure,
      table,
      copies,
      definitions,
    }: { erasure: Erasure; table: string; copies: Copies; definitions: Definitions },
    isStillFree: (sql: Sql) => Promise<boolean>,
  ): Promise<void> {
    const { database, lake } = this;
    const { signal } = tools.options;
    const stored = await findLakeTable(database, table);
    if (stored?.dropped) return;

    // Another purge of the table may be under way. If it began before the commit below it fails, and if after, its copies are
    // younger than this. Some stores give a file's time in whole seconds.
    const started = await startOfOperationsUnderWay(database);
    const orphansBefore = new Date(started.setMilliseconds(0));
    if (stored) {
      const read = await lake.tables.version(database, table, stored.version);
      const replacements = await this.writeCopies(tools, table, copies.found);
      const rows = sumOf(replacements.map(({ old, copy }) => old.rows - copy.rows));
      const operation = operationBy(
        { name: erasure.erased_by, reason: erasure.reason },
        { kind: 'purge', erasure: erasure.id, rows },
      );
      const record = async (sql: Sql) => {
        await lockRetention(sql);
        if (!(await isStillFree(sql))) throw new TableBusy('moved_on');
        await changeEarlierVersions(sql, table, copies, replacements);
      };
      // A table that no pipeline defines has no update to wait for, so any name does for the lock.
      const pipeline = definitions.datasets.get(table)?.pipeline ?? table;
      const change = { pipeline, read, content: unchangedContent(read), operation, resultAt: () => ({}), record };
      await this.committer.commit(change, { signal, saveResult: () => Promise.resolve() });
      await lake.folder.discard(replacements.map(({ old }) => lake.folder.absolutePath(table, old.path)));
    }

    // The sweep removes the files that were let go of, and those of batches that were killed, however young they are.
    const inUse = (await versionsInUse(database, definitions)).get(table) ?? new Set();

    await this.sweeper.sweep(table, { keepVersionsSince: new Date(0), orphansBefore, inUse, isDryRun: false }, signal);
    await database.transaction(async (sql) => {
      await forgetRangesOfDeleted(sql, table);
      await forgetQuotedRows(sql, table);
    });
    await this.logs.forgetErased(table, signal);
  }

  private async writeCopies(tools: ChangeTools, table: string, found: readonly FoundRows[]): Promise<Replacement[]> {
    const { folder } = this.lake;
    const paths = folder.batchPaths(table, randomUUID());
    const files = new Map(found.flatMap((rows) => rows.files.map((file) => [file.path, { file, rows }] as const)));
    const replacements: Replacement[] = [];
    for (const {
      file,
      rows: { version, part },
    } of files.values()) {
      const inFile = found.filter((rows) => rows.files.some(({ path }) => path === file.path));
      const exceptIds = inFile.map(({ ids }) => ids).reduce(withMoreRows);
      await folder.store.prepare(revisedFolderOf(paths, part));
      const path = locate(revisedFolderOf(paths, part), `${replacements.length}.parquet`);
      // The copy takes the file's place in earlier versions too, so it keeps the types that the file has.
      const { columns, change_columns } = typesOfFile(version, file);
      const asWritten = { ...version, columns, change_columns, earlier_types: [] };
      const written = await rewriteFiles(
        tools,
        asWritten,
        { part, old: [file], exceptIds },
        { path, writesEmptyFile: true },
      );
      const [copy] = await stageFiles(folder, table, written);
      replacements.push({
        old: file,
        copy: { ...required(copy, 'the copy of a file'), width: columnsOfRole(asWritten, part).length },
      });
    }
    return replacements;
  }
}

async function changeEarlierVersions(
  sql: Sql,
  table: string,
  { doomed, found }: Copies,
  replacements: readonly Replacement[],
): Promise<void> {
  // A version that loses rows which may be other people's no longer shows the table as it was.
  const inDoubt = found.filter(({ isCertain }) => !isCertain).flatMap(({ files }) => files);
  const losses = [...doomed, ...inDoubt].filter(({ role }) => role === 'data');
  await expireVersionsWith(
    sql,
    table,
    losses.map(({ path }) => path),
  );
  await markDeleted(
    sql,
    table,
    doomed.map(({ path }) => path),
  );
  for (const { old, copy } of replacements) {
    if (!(await replaceFile(sql, old, copy))) throw new TableBusy('moved_on');
  }
}
