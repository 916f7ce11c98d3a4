import { createHash } from 'node:crypto';
import { FILES_AT_ONCE, packageVersion, required } from '@tidegate/core';
import type { Database } from '@tidegate/database';
import type { KeyIndex, KeyIndexer } from '@tidegate/engine';
import {
  type CatalogFile,
  dataOfFiles,
  filesOf,
  type Lake,
  stageFiles,
  typesOfFile,
  type VersionContent,
  wideningsOfTable,
  withNextColumns,
  type WrittenFile,
} from '@tidegate/lake';
import type { Rule } from '@tidegate/rules';
import { type Column, isRepeatable, someExpression, treeText } from '@tidegate/sql';
import { locate } from '@tidegate/storage';
import pMap from 'p-map';
import type { PlannedBatch } from '../batches/planned.batch.js';

/** To read the keys of a smaller file costs little more than to open its index. */
const MIN_INDEXED_ROWS = 50_000;

const RELEASE = packageVersion();

/** A UNIQUE rule, with a hash of all that its indexes depend on. */
interface IndexedRule {
  rule: Rule;
  signature: string;
}

/** The indexes that a streaming table's large files have for its UNIQUE rules, during one batch. */
export class KeyIndexes {
  private constructor(
    private readonly lake: Lake,
    private readonly indexer: KeyIndexer,
    private readonly batch: PlannedBatch,
    private readonly rules: readonly IndexedRule[],
    /** The data files and indexes of the version that the batch adds to. */
    private readonly stored: readonly CatalogFile[],
    /** The stored indexes that are intact, and of a rule as it is now. */
    private readonly valid: readonly CatalogFile[],
  ) {}

  /** Undefined where the batch has no use for indexes. */
  static async load(database: Database, lake: Lake, batch: PlannedBatch): Promise<KeyIndexes | undefined> {
    const { dataset, plan, runtime } = batch;
    const indexer = runtime.engine.keyIndexer;
    if (!indexer || dataset.kind !== 'streaming_table' || dataset.cdc || !plan.hasWork) return undefined;

    const rules = dataset.expectations.filter(canBeIndexed).map((rule) => {
      const signature = createHash('sha256')
        .update(JSON.stringify([RELEASE, indexer.format, treeText(rule.test)]))
        .digest('hex');
      return { rule, signature };
    });
    plan.checkpoint.has_key_indexes = rules.length > 0;
    // After the last such rule has gone, one more batch is needed to remove the indexes.
    if (rules.length === 0 && !plan.last?.has_key_indexes) return undefined;

    const base = plan.kind === 'append' ? plan.previous : undefined;
    const stored = base ? await filesOf(database, base, ['data', 'keys']) : [];
    // A value has another hash in a wider type.
    const hasSameTypes = base !== undefined && wideningsOfTable(base, plan).length === 0;
    const current = stored.filter(
      ({ index_of }) => hasSameTypes && rules.some(({ signature }) => signature === index_of?.signature),
    );
    // A damaged index is no reason to fail. Its file is read instead, and gets a new one.
    const damages = await pMap(current, (file) => lake.checker.check(file, 'size'), { concurrency: FILES_AT_ONCE });
    const valid = current.filter((_, position) => damages[position] === undefined);
    return new KeyIndexes(lake, indexer, batch, rules, stored, valid);
  }

  /** The indexes to look the batch's keys up in. */
  forLookup(): KeyIndex[] {
    const { folder } = this.lake;
    const { table } = this.batch.dataset;
    const dataPaths = new Set(this.stored.map(({ path }) => path));
    return this.rules.flatMap(({ rule, signature }) =>
      this.valid.flatMap(({ path, index_of }) => {
        if (index_of?.signature !== signature || !dataPaths.has(index_of.path)) return [];
        return {
          rule: rule.name,
          path: folder.absolutePath(table, path),
          dataPath: folder.absolutePath(table, index_of.path),
        };
      }),
    );
  }

  /**
   * Adds to a version's content an index for each large file that lacks one, and removes those that no file needs. So
   * the files of a compaction, of a retraction or of an earlier release get theirs with the next batch.
   */
  async update(content: VersionContent): Promise<VersionContent> {
    const { dataset, context } = this.batch;
    const { folder } = this.lake;
    const removedPaths = new Set(content.removed.map(({ path }) => path));
    const staying = this.stored.filter(({ path }) => !removedPaths.has(path));
    const { previous } = this.batch.plan;
    const base = previous && withNextColumns(previous, content);
    const files = [
      ...staying.map((file) => ({
        ...file,
        columns: typesOfFile(required(base, 'a version'), file).columns.slice(0, file.width),
      })),
      ...content.added.map((file) => ({ ...file, columns: content.columns })),
    ];
    const large = files.filter(({ role, rows }) => role === 'data' && rows >= MIN_INDEXED_ROWS);

    const valid = new Map(this.valid.map((file) => [JSON.stringify(file.index_of), file]));
    const unneeded = new Set(this.stored.filter(({ role }) => role === 'keys'));
    const written: WrittenFile[] = [];
    const indexFolder = folder.batchPaths(dataset.table, context.attemptId).state;
    for (const file of large) {
      for (const { rule, signature } of this.rules) {
        const index_of = { path: file.path, signature };
        const existing = valid.get(JSON.stringify(index_of));
        if (existing) {
          unneeded.delete(existing);
          continue;
        }
        await folder.store.prepare(indexFolder);
        const indexes = await this.write(content, file, rule, locate(indexFolder, `${written.length}.parquet`));
        written.push(...indexes.map((index): WrittenFile => ({ ...index, role: 'keys', index_of })));
      }
    }
    const added = [...content.added, ...(await stageFiles(folder, dataset.table, written))];
    return { ...content, added, removed: [...content.removed, ...unneeded] };
  }

  private write(
    { table_name, columns }: VersionContent,
    file: Pick<CatalogFile, 'path' | 'rows'> & { columns: Column[] },
    rule: Rule,
    to: string,
  ) {
    const path = this.lake.folder.absolutePath(table_name, file.path);
    const rows = { ...dataOfFiles(file.columns, [{ path, rows: file.rows }]), columns };
    return this.indexer.write(rows, rule, to, this.batch.options);
  }
}

/** A key that uses a parameter, the clock or `*` can be another one tomorrow, for the same row. */
function canBeIndexed({ test, parameters }: Rule): boolean {
  if (test.kind !== 'unique' || parameters.length > 0 || !isRepeatable([test])) return false;
  return !test.keys.some((key) => someExpression(key, ({ kind }) => kind === 'star'));
}
