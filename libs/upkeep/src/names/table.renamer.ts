import { setTimeout } from 'node:timers/promises';
import { Inject, Injectable } from '@nestjs/common';
import {
  type ErrorReporter,
  FILES_AT_ONCE,
  type Problem,
  type Rename,
  required,
  type Settings,
  shortName,
} from '@tidegate/core';
import { Database, Sql } from '@tidegate/database';
import { type Definitions, Findings } from '@tidegate/definitions';
import { type Actor, audit, queueLineage } from '@tidegate/events';
import {
  draftVersion,
  findLakeTable,
  findRetiredName,
  Lake,
  noteRenameCopy,
  operationBy,
  readBatchPath,
  removeLeftFolder,
  takeLeftFolder,
  unchangedContent,
} from '@tidegate/lake';
import { renameInErasures, renameInlineFlow } from '@tidegate/pipelines';
import { REPORTER, SETTINGS } from '@tidegate/runtime';
import pMap from 'p-map';
import { listTable } from '../damage.finder.js';
import { changeName, lockUsersOf, PipelineBusy } from './name.changer.js';

/** How long a deploy waits for a gap between the updates of the pipelines that use a renamed table. */
const WAIT_MS = 60_000;
const PAUSE_MS = 200;

/** The files of these tables must be copied before they can be renamed. That can take too long for a transaction. */
class FilesNotCopied extends Error {
  constructor(
    readonly rename: Rename,
    readonly paths: readonly string[],
  ) {
    super(`The files of ${rename.from} have yet to be copied`);
  }
}

/**
 * Renames tables as part of a deploy. A table's files are first copied to its new folder, where they are nobody's until
 * the deploy commits. The old folder goes afterwards. So a kill at any point leaves the table whole, under one name.
 */
@Injectable()
export class TableRenamer {
  constructor(
    private readonly database: Database,
    private readonly lake: Lake,
    @Inject(SETTINGS) private readonly settings: Settings,
    @Inject(REPORTER) private readonly report: ErrorReporter,
  ) {}

  /** The renames that these definitions ask for, and warnings about those that can't be made. */
  async plan(sql: Sql, before: Definitions, after: Definitions): Promise<{ renames: Rename[]; warnings: Problem[] }> {
    const findings = new Findings();
    const renames: Rename[] = [];
    for (const { table: to, renamedFrom: from, at } of after.datasets.values()) {
      if (from === undefined) continue;
      const [oldName, newName] = [from, to].map(shortName);
      const isTaken = (await findLakeTable(sql, to)) !== null;
      const isNewProperty = before.datasets.get(to)?.renamedFrom !== from;
      if (!(await findLakeTable(sql, from))) {
        const removesTable = [...before.datasets.keys()].some((table) => table !== from && !after.datasets.has(table));
        if (isNewProperty && !isTaken && removesTable)
          findings.warn(
            'no_effect',
            `There is no table ${oldName} to rename, so ${newName} starts empty. Check the name.`,
            at,
          );
      } else if (isTaken) {
        if (isNewProperty)
          findings.warn(
            'no_effect',
            `${newName} has been written already, so ${oldName} was not renamed to it. Drop ${newName} first, or remove 'renamed_from'.`,
            at,
          );
      } else if (after.datasets.has(from) || renames.some((other) => other.from === from)) {
        findings.error(
          'invalid_option',
          `${oldName} is still in use, so it can't be renamed to ${newName}. Remove its other definition. A later deploy can use the name again.`,
          at,
        );
      } else {
        renames.push({ from, to });
      }
    }
    findings.throwIfAny();
    return { renames, warnings: findings.warnings };
  }

  /** Makes a deploy, as often as it takes for its renames to find their files copied and their pipelines at rest. */
  async untilRenamed<Result>(deploy: () => Promise<Result>): Promise<Result> {
    const deadline = Date.now() + WAIT_MS;
    for (;;) {
      try {
        return await deploy();
      } catch (error) {
        if (error instanceof FilesNotCopied) await this.copy(error);
        else if (error instanceof PipelineBusy && Date.now() < deadline) await setTimeout(PAUSE_MS);
        else throw error;
      }
    }
  }

  /** Renames a table inside the transaction of the deploy that makes `revision`. Call it within `untilRenamed`. */
  async rename(
    sql: Sql,
    rename: Rename,
    deploy: { before: Definitions; after: Definitions; revision: number; actor: Actor },
  ): Promise<void> {
    const { before, after, revision, actor } = deploy;
    const { from, to } = rename;
    await lockUsersOf(sql, from, before);
    const left = await findRetiredName(sql, to);
    // This locks the name, so the copies that are found next stay there.
    const hasOtherFiles = (await takeLeftFolder(sql, to)) && !left?.is_copy;
    const paths = await this.filesToCopy(rename);
    if (paths.length > 0 || hasOtherFiles) throw new FilesNotCopied(rename, paths);

    await changeName(sql, rename, revision);
    await renameInErasures(sql, rename);
    const dataset = required(after.datasets.get(to), `the dataset ${to}`);
    await renameInlineFlow(sql, dataset, from);
    const newest = required(await this.lake.tables.newest(sql, to), `a version of ${to}`);
    const operation = operationBy(actor, { kind: 'rename', renamed_from: from });
    // Like a compaction, a rename changes no row, so nothing downstream has work to do.
    const facts = {
      kind: 'compact',
      built_from: newest.built_from,
      full_refresh: false,
      attempt_id: null,
      operation,
    } as const;
    await this.lake.committer.add(sql, draftVersion(newest, { ...unchangedContent(newest), ...facts }));
    if (this.settings.lineage) await queueLineage(sql, { kind: 'rename', table: to, from });
    await audit(sql, actor, 'table.rename', to, { renamed_from: from, version: newest.version + 1 }, [
      dataset.pipeline,
    ]);
  }

  /** Writes the renamed tables' Delta logs, and removes their old folders. What fails here is left to upkeep. */
  async tidyUp(renames: readonly Rename[]): Promise<void> {
    try {
      if (renames.length > 0) await this.lake.publisher.publish();
      for (const { from } of renames) await removeLeftFolder(this.database, this.lake.folder, from);
    } catch (error) {
      this.report('tidying up after a rename', error);
    }
  }

  private async filesToCopy({ from, to }: Rename): Promise<string[]> {
    const { folder } = this.lake;
    const copies = await listTable(folder, to);
    const originals = [...(await listTable(folder, from))];
    return originals
      .filter(([path, { size }]) => readBatchPath(path) && copies.get(path)?.size !== size)
      .map(([path]) => path);
  }

  private async copy({ rename: { from, to }, paths }: FilesNotCopied): Promise<void> {
    const { folder } = this.lake;
    await this.lake.requireMounted();
    if (!(await findRetiredName(this.database, to))?.is_copy) await removeLeftFolder(this.database, folder, to);
    await noteRenameCopy(this.database, to);
    const copyOne = async (path: string) => {
      const original = folder.absolutePath(from, path);
      // A batch that is under way, or upkeep, can have removed the file since it was listed.
      await folder.store.copy(original, folder.absolutePath(to, path)).catch(async (error: unknown) => {
        if (await folder.store.stat(original)) throw error;
      });
    };
    await pMap(paths, copyOne, { concurrency: FILES_AT_ONCE });
  }
}
