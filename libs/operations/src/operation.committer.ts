import { isDeepStrictEqual } from 'node:util';
import { Injectable } from '@nestjs/common';
import { required } from '@tidegate/core';
import { Database, type Sql } from '@tidegate/database';
import {
  draftVersion,
  Lake,
  type Operation,
  type TableVersion,
  type VersionContent,
  versionsBetween,
} from '@tidegate/lake';
import { isUpdating } from '@tidegate/runs';
import type { OperationContext } from './operation.request.js';

/** A change that an operation has staged, and that is still to be committed. */
export interface StagedChange<Result> {
  pipeline: string;
  /** The version that the change was made from. */
  read: TableVersion;
  content: VersionContent;
  operation: Operation;
  /** For a rewind: the version that it goes back to. */
  rewindsTo?: TableVersion;
  /** The operation's answer, given the number of the version that it makes. */
  resultAt: (version: number) => Result;
  /** Writes the records that go with the version, such as the entry of the audit log. */
  record?: (sql: Sql, version: number) => Promise<void>;
}

/** The change can't be committed now: an update of the pipeline is running, or the table is no longer as it was read. */
export class TableBusy extends Error {
  constructor(readonly why: 'updating' | 'moved_on') {
    super(`The table is busy: ${why}`);
  }
}

/** Streams and gates pass over the versions of these operations. */
const changesNoRow = ({ kind }: Operation) => kind === 'compact' || kind === 'purge';

/** Commits an operation's version only between two updates, so that nothing is done twice and no update is undone. */
@Injectable()
export class OperationCommitter {
  constructor(
    private readonly database: Database,
    private readonly lake: Lake,
  ) {}

  /** Throws `TableBusy` where the change can't be committed now. */
  async commit<Result extends object>(change: StagedChange<Result>, context: OperationContext): Promise<Result> {
    const { pipeline, read, operation } = change;
    let result: Result | undefined;
    await this.lake.committer.commit({
      subjects: [`${operation.kind} ${read.table_name}`],
      guarded: (work) =>
        this.database.transaction(async (sql) => {
          await sql.lock(`pipeline ${pipeline}`);
          if (await isUpdating(sql, pipeline)) throw new TableBusy('updating');
          await work(sql);
        }),
      write: async (sql, add) => {
        const previous = await this.versionToBuildOn(sql, change);
        const draft = draftVersion(previous, {
          ...change.content,
          // A compaction leaves the table's description as the last update gave it.
          comment: changesNoRow(operation) ? previous.comment : change.content.comment,
          kind: changesNoRow(operation) ? 'compact' : 'append',
          built_from: (change.rewindsTo ?? previous).built_from,
          rewindsTo: change.rewindsTo,
          full_refresh: false,
          attempt_id: null,
          operation,
        });
        result = change.resultAt(draft.version);
        await context.saveResult(sql, result);
        await add(draft);
        await change.record?.(sql, draft.version);
      },
    });
    return required(result, 'the result of a committed operation');
  }

  private async versionToBuildOn(sql: Sql, { read, operation }: StagedChange<object>): Promise<TableVersion> {
    const newest = required(await this.lake.tables.newest(sql, read.table_name), `a version of ${read.table_name}`);
    if (newest.version === read.version) return newest;
    if (operation.kind !== 'compact') throw new TableBusy('moved_on');

    // Rows that were appended meanwhile are no obstacle to a compaction, or a busy table would never get one.
    const since = await versionsBetween(sql, read.table_name, read.version + 1, newest.version);
    const columnsOf = ({ columns, change_columns }: TableVersion) => [columns, change_columns];
    const hasOnlyGrown =
      since.every(({ kind }) => kind === 'append') && isDeepStrictEqual(columnsOf(newest), columnsOf(read));
    if (!hasOnlyGrown) throw new TableBusy('moved_on');
    return newest;
  }
}
