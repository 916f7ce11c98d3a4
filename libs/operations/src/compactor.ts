import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { Inject, Injectable } from '@nestjs/common';
import { Database } from '@tidegate/database';
import { ENGINE, type Engine } from '@tidegate/engine';
import {
  filesOf,
  Lake,
  operationBy,
  type Part,
  rowsIn,
  type StagedFile,
  stageFiles,
  type TableVersion,
  unchangedContent,
  type WrittenFile,
} from '@tidegate/lake';
import { clusteringOf, rewriteFiles } from '@tidegate/pipelines';
import { DefinitionStore } from '@tidegate/revisions';
import { COMPACTED_PARTS, type Merge, planMerges } from './compaction.policy.js';
import { OperationCommitter, type StagedChange, TableBusy } from './operation.committer.js';
import type { CompactOperation, OperationContext } from './operation.request.js';

/** How long a compaction waits for a gap between two updates of its table. */
const WAIT_MS = 10_000;
const PAUSE_MS = 50;

const COMPACTION = operationBy({ name: 'Tidegate' }, { kind: 'compact' });

export interface CompactResult {
  files_merged: number;
}

/**
 * Merges the small files of a table, of its quarantine and of its change events. That makes a version with the same rows,
 * which streams and gates pass over.
 */
@Injectable()
export class Compactor {
  constructor(
    private readonly database: Database,
    private readonly definitions: DefinitionStore,
    private readonly lake: Lake,
    @Inject(ENGINE) private readonly engine: Engine,
    private readonly committer: OperationCommitter,
  ) {}

  /** Whether a table has enough small files to merge. It asks only the catalog. */
  async isDue(table: string): Promise<boolean> {
    return (await this.plan(table)) !== undefined;
  }

  /** Makes at most one version, with one new file for each role. A table with very many files needs several. */
  async compact({ table }: CompactOperation, context: OperationContext): Promise<CompactResult> {
    const plan = await this.plan(table);
    if (!plan) return { files_merged: 0 };
    const { pipeline, read, merges } = plan;
    const { folder } = this.lake;
    const paths = folder.mergedPaths(table, randomUUID());
    await folder.prepare(table);

    const added = await this.writeMerged(read, merges, paths, context).catch(async (error: unknown) => {
      await folder.discard(Object.values(paths));
      throw error;
    });
    const removed = merges.flatMap(({ old }) => old);
    const content = { ...unchangedContent(read), added, removed };
    const resultAt = () => ({ files_merged: removed.length });

    const result = await this.commitInGap({ pipeline, read, content, operation: COMPACTION, resultAt }, context);
    if (result) return result;
    await folder.discard(Object.values(paths));
    return { files_merged: 0 };
  }

  private async writeMerged(
    read: TableVersion,
    merges: readonly Merge[],
    paths: Record<Part, string>,
    context: OperationContext,
  ): Promise<StagedFile[]> {
    const { database, lake, engine } = this;
    const written: WrittenFile[] = [];
    for (const merge of merges) {
      const files = await rewriteFiles({ database, lake, engine, options: context }, read, merge, {
        path: paths[merge.part],
      });
      if (rowsIn(files) !== rowsIn(merge.old))
        throw new Error(`The files of ${read.table_name} don't have the rows that are on record`);
      written.push(...files);
    }
    return stageFiles(this.lake.folder, read.table_name, written);
  }

  private async plan(table: string): Promise<{ pipeline: string; read: TableVersion; merges: Merge[] } | undefined> {
    const dataset = (await this.definitions.current()).datasets.get(table);
    const read = await this.lake.tables.newest(this.database, table);
    if (!dataset || !read) return undefined;
    const files = await filesOf(this.database, read, COMPACTED_PARTS);
    const merges = planMerges(files, clusteringOf(dataset, read.columns)?.rowsPerFile);
    return merges.length > 0 ? { pipeline: dataset.pipeline, read, merges } : undefined;
  }

  /** Undefined where there was no gap in time, or the table has had more than rows appended. */
  private async commitInGap(
    change: StagedChange<CompactResult>,
    context: OperationContext,
  ): Promise<CompactResult | undefined> {
    const deadline = Date.now() + WAIT_MS;
    while (Date.now() < deadline && !context.signal.aborted) {
      try {
        return await this.committer.commit(change, context);
      } catch (error) {
        if (!(error instanceof TableBusy)) throw error;
        if (error.why === 'moved_on') return undefined;
      }
      await setTimeout(PAUSE_MS);
    }
    return undefined;
  }
}
