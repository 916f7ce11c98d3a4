import { required } from '@tidegate/core';
import {
  type CatalogFile,
  columnsOfRole,
  dataOfFiles,
  type FileWithStatistics,
  keptFilesOf,
  type Part,
  servesShortcut,
  storedFilesOf,
  type TableData,
  type TableVersion,
  withMoreRows,
} from '@tidegate/lake';
import type { ErasureReach } from '@tidegate/operations';
import {
  asInput,
  type ChangeTools,
  type Erasure,
  hasErasedValue,
  judgedPartOf,
  madeFrom,
  mayHaveUnknownParents,
  NO_PICKED_ROWS,
  pickAmong,
  type PickedRows,
  queryOver,
  type RowTest,
  storeRows,
} from '@tidegate/pipelines';
import { type Column, findColumn } from '@tidegate/sql';

/** Rows to take out of some files of one part. `version` has the columns with which those files are read. */
export interface FoundRows extends PickedRows {
  version: TableVersion;
  /** False for rows of which it can no longer be told what they were made from. */
  isCertain: boolean;
}

/** Where one table still has copies of an erasure's rows. */
export interface Copies {
  /** The files that can't be filtered, and must go whole. */
  doomed: CatalogFile[];
  found: FoundRows[];
  /** The files of rows that stay, or that are written again without the rows that were found. */ kept: FileWithStatistics[];
}

const PARTS: Part[] = ['data', 'quarantine', 'changes'];

/**
 * Searches all the files of the tables that an erasure reaches, those of earlier versions too. In the erasure's own table
 * it goes by the values' hashes, and downstream by each row's parent. So a table must be purged before its parents are.
 */
export class CopyFinder {
  private readonly known = new Map<string, Copies>();

  constructor(
    private readonly tools: ChangeTools,
    private readonly erasure: Erasure,
    private readonly reach: ErasureReach,
  ) {}

  async copiesIn(table: string): Promise<Copies> {
    const known = this.known.get(table);
    if (known) return known;
    const copies: Copies = { doomed: [], found: [], kept: [] };
    // Edits can leave a loop in the stored lineage. This first answer ends the search if it comes back here.
    this.known.set(table, copies);

    const { database } = this.tools;
    const unneeded = new Set(
      (await keptFilesOf(database, table)).filter(({ is_required }) => !is_required).map(({ path }) => path),
    );
    const suspect: FileWithStatistics[] = [];
    for (const file of await storedFilesOf(database, table)) {
      const treatment = unneeded.has(file.path) ? 'delete' : await this.treatmentOf(file);
      if (treatment === 'delete') copies.doomed.push(file);
      if (treatment === 'search') suspect.push(file);
      if (treatment === 'search' || treatment === 'clean') copies.kept.push(file);
    }
    copies.found =
      table === this.erasure.table_name ? await this.findByValue(suspect) : await this.findByParent(table, suspect);
    return copies;
  }

  /** A `clean` file has rows, and none of the erasure's. One to `ignore` has no rows, such as an index. */
  private async treatmentOf(file: CatalogFile): Promise<'delete' | 'search' | 'clean' | 'ignore'> {
    if (!PARTS.some((part) => part === file.role)) return 'ignore';
    const isInCleanVersion =
      file.removed_in === null || (await this.reach.isClean(file.table_name, file.removed_in - 1));
    if (!isInCleanVersion) return (await this.canBeFiltered(file)) ? 'search' : 'delete';
    // A retraction leaves its rows in the files of a quarantine and of events, so those can have some in a clean version.
    return file.role === 'data' ? 'clean' : 'search';
  }

  private async canBeFiltered({ table_name: table, role, added_in }: CatalogFile): Promise<boolean> {
    const { versions, checkpoint } = await this.reach.recordOf(table);
    const added = required(versions[added_in], 'the version that added a file');
    if (role === 'data' && added.change_columns) return false;
    // The SQL from before a full refresh may have been any.
    const isOfThisBuild = added.base_version === versions.at(-1)?.base_version;
    if (table === this.erasure.table_name)
      return isOfThisBuild || findColumn(columnsOfRole(added, role), this.erasure.column_name) !== undefined;
    if (!isOfThisBuild || checkpoint?.kind !== 'streaming_table' || checkpoint.slices) return false;
    for (const parent of this.reach.parentsOf(table)) {
      if (!(await this.reach.follows(table, parent))) return false;
    }
    return true;
  }

  private findByValue(files: readonly FileWithStatistics[]): Promise<FoundRows[]> {
    return this.search(files, true, (columns) => {
      const where = hasErasedValue([this.erasure], columns);
      return where && { where };
    });
  }

  private async findByParent(table: string, files: readonly FileWithStatistics[]): Promise<FoundRows[]> {
    const traced = files.filter((file) => file.traced);
    if (traced.length === 0) return [];
    const found: FoundRows[] = [];
    const parentRows: FoundRows[] = [];
    for (const parent of this.reach.parentsOf(table))
      parentRows.push(...(await this.copiesIn(parent)).found.filter(({ part }) => part === 'data'));

    const idsOf = (rows: FoundRows[]) => rows.map(({ ids }) => ids).reduce(withMoreRows, NO_PICKED_ROWS);
    const erased = idsOf(parentRows.filter(({ isCertain }) => isCertain));
    const test = await madeFrom(this.tools, erased, NO_PICKED_ROWS);
    found.push(
      ...(await this.search(
        traced.filter((file) => test.mayMatch?.(file)),
        true,
        () => test,
      )),
    );

    const doubtful = idsOf(parentRows.filter(({ isCertain }) => !isCertain));
    if (doubtful.rows > 0 || traced.some(mayHaveUnknownParents) || (await this.mayHaveLostParents(table))) {
      const unknown = await this.withUnknownParent(table, erased, doubtful);
      found.push(...(await this.search(traced, false, () => unknown)));
    }
    return found;
  }

  /** Whether rows can have left a parent whose files are gone, or are about to go. */
  private async mayHaveLostParents(table: string): Promise<boolean> {
    for (const parent of this.reach.parentsOf(table)) {
      if ((await this.copiesIn(parent)).doomed.some((file) => !servesShortcut(file))) return true;
      const { versions } = await this.reach.recordOf(parent);
      // Such a version takes rows out. If the one before it has expired, no file says any more which those were.
      if (versions.some(({ kind }, index) => (kind === 'merge' || kind === 'replace') && versions[index - 1]?.expired))
        return true;
    }
    return false;
  }

  /** Picks the rows that the table no longer has, and whose parents are in no file, or are in doubt themselves. */
  private async withUnknownParent(table: string, erased: TableData, doubtful: TableData): Promise<RowTest> {
    const { tools, reach } = this;
    const { database, lake } = tools;
    const idsOf = (data: TableData, part: Part) =>
      storeRows(
        tools,
        queryOver('SELECT _tidegate_trace.id FROM t', { t: asInput(data, part === 'quarantine') }, { traced: true }),
      );

    const newest = required((await reach.recordOf(table)).versions.at(-1), `a version of ${table}`);
    const part = judgedPartOf(newest);
    const kept = await idsOf(await lake.tables.data(database, newest, part), part);
    const current = withMoreRows(
      kept,
      await idsOf(await lake.tables.data(database, newest, 'quarantine'), 'quarantine'),
    );

    let parents = dataOfFiles(current.columns, []);
    for (const parent of reach.parentsOf(table)) {
      const files = (await this.copiesIn(parent)).kept.filter(({ role }) => role === 'data');
      for (const group of await this.groupByColumns(files))
        parents = withMoreRows(
          parents,
          await idsOf(await lake.tables.dataOf(database, group.version, 'data', group.files), 'data'),
        );
    }
    const isAmong = (field: string, name: string) => `_tidegate_trace.${field} IN (SELECT id FROM ${name})`;
    const isInDoubt = `(NOT ${isAmong('parent', 'parents')} OR ${isAmong('parent', 'doubtful')})`;
    return {
      where: `_tidegate_trace.parent IS NOT NULL AND ${isInDoubt} AND NOT ${isAmong('id', 'current_rows')} AND NOT ${isAmong('parent', 'erased')}`,
      tables: {
        parents: asInput(parents),
        doubtful: asInput(doubtful),
        erased: asInput(erased),
        current_rows: asInput(current),
      },
    };
  }

  private async search(
    files: readonly FileWithStatistics[],
    isCertain: boolean,
    testOf: (columns: Column[]) => RowTest | undefined,
  ): Promise<FoundRows[]> {
    const { database, lake } = this.tools;
    const found: FoundRows[] = [];
    for (const { version, part, files: alike } of await this.groupByColumns(files)) {
      const test = testOf(columnsOfRole(version, part));
      if (!test) continue;
      const data = await lake.tables.dataOf(database, version, part, alike);
      const picked = await pickAmong(this.tools, { part, data, files: alike }, test);
      if (picked.files.length > 0) found.push({ ...picked, version, isCertain });
    }
    return found;
  }

  /** Groups files by their part and their columns. Each group has a version with those columns, by which it can be read. */
  private async groupByColumns(files: readonly FileWithStatistics[]) {
    const groups = new Map<string, { version: TableVersion; part: Part; files: FileWithStatistics[] }>();
    for (const file of files) {
      const part = required(
        PARTS.find((each) => each === file.role),
        'a file of rows',
      );
      const added = required((await this.reach.recordOf(file.table_name)).versions[file.added_in], 'a version');
      const key = JSON.stringify([part, columnsOfRole(added, part)]);
      const group = groups.get(key) ?? { version: { ...added, expired: false }, part, files: [] };
      group.files.push(file);
      groups.set(key, group);
    }
    return [...groups.values()];
  }
}
