import { required } from '@tidegate/core';
import { replacesRows } from '@tidegate/definitions';
import type { Reading } from '@tidegate/gates';
import { netChange, type TableVersion } from '@tidegate/lake';
import { canFail, findColumn, sameType } from '@tidegate/sql';
import { asInput, comparableValues, queryOver } from '../reading/data.query.js';
import { backfillFor } from '../slices/slice.policy.js';
import { readCheckpoints, retractedFiles } from '../stores/checkpoint.store.js';
import type { FitnessTools } from './fitness.tools.js';
import { type Lineage, newestAmong } from './lineage.js';
import { originsMendedIn } from './mended.loads.js';
import {
  forgetRejectedVersion,
  isWithin,
  type LoadSpan,
  type RejectedFile,
  rejectedFiles,
  type RejectedVersion,
  rejectedVersions,
  spansOfLoads,
} from './rejected.store.js';
import type { Cause, Suspect } from './suspect.js';
import { isSameFile } from './twin.files.js';

type FileCauseKind = Exclude<Cause['kind'], 'rejected_version' | 'stale_slice'>;

/** Gives a function that does the work at its first call, and returns the same promise at later ones. */
function once<T>(work: () => Promise<T>): () => Promise<T> {
  let result: Promise<T> | undefined;
  return () => {
    result ??= work();
    return result;
  };
}

/** Lists the versions that may disagree with what one reader's gates have passed. */
export class SuspectFinder {
  /** By table: the newest version that the passes cover, or that went into what they cover. */
  private readonly passedVersions = once(async () => {
    const covered = this.reading.plan.passes.flatMap(({ outcome }) => Object.entries(outcome.pass?.holds ?? {}));
    const versions = Object.fromEntries(covered.map(([table, { version }]) => [table, version]));
    return newestAmong(await this.lineage.followedBy(versions));
  });

  constructor(
    private readonly tools: FitnessTools,
    private readonly lineage: Lineage,
    private readonly reading: Reading,
  ) {}

  async list(): Promise<Suspect[]> {
    const { database } = this.tools;
    const [versions, rejected, retracted] = await Promise.all([
      rejectedVersions(database, 'answered'),
      rejectedFiles(database),
      retractedFiles(database),
    ]);
    const spansByContent = new Map<string, LoadSpan[]>();
    for (const span of await spansOfLoads(database, [...rejected, ...retracted])) {
      const others = spansByContent.get(span.sha256) ?? [];
      spansByContent.set(span.sha256, [...others, span]);
    }
    const suspectsOf = (kind: FileCauseKind, file: RejectedFile) =>
      this.suspectsOfFile(kind, file, spansByContent.get(file.sha256) ?? []);
    return [
      ...retracted.flatMap((file) => suspectsOf('retracted_file', { ...file, dataset: file.table })),
      ...rejected.flatMap((file) => suspectsOf('rejected_file', file)),
      ...versions.map((each) => this.suspectOfVersion(each)),
      ...(await this.staleSlices()),
    ];
  }

  /** The versions of tables with REPLACE WHERE that have rows of input which has been changed since. */
  private async staleSlices(): Promise<Suspect[]> {
    const tables = [...this.reading.revision.datasets.values()].filter(replacesRows).map(({ table }) => table);
    if (tables.length === 0) return [];
    const suspects: Suspect[] = [];
    for (const [table, { slices = [] }] of await readCheckpoints(this.tools.database, tables)) {
      const backfill = backfillFor(
        this.reading.revision,
        required(this.reading.revision.datasets.get(table), table),
        slices,
        this.reading.job,
      );
      for (const { from, until = Infinity } of slices.flatMap(({ stale }) => stale ?? [])) {
        const cause = { kind: 'stale_slice', backfill } as const;
        suspects.push({ table, from, until, taintsJoins: false, isUnfit: () => Promise.resolve(true), cause });
      }
    }
    return suspects;
  }

  private suspectOfVersion(rejected: RejectedVersion): Suspect {
    const { dataset, table_name: table, version, after_version, passed_version } = rejected;
    const isUnfit = async () => {
      const passed = await this.passedVersionsOf(dataset);
      if (passed.length === 0) return false;
      if (await this.differsFromPassed(rejected)) return true;
      await forgetRejectedVersion(this.tools.database, rejected);
      return false;
    };
    return {
      table,
      from: after_version + 1,
      until: passed_version ?? Infinity,
      taintsJoins: true,
      isUnfit: once(isUnfit),
      cause: { kind: 'rejected_version', by: dataset, version },
    };
  }

  /** One suspect for each load of the file's content. */
  private suspectsOfFile(kind: FileCauseKind, file: RejectedFile, loads: readonly LoadSpan[]): Suspect[] {
    const hasPassedWithout = once(() => this.hasPassedWithout(file, loads));
    const isUnfit = async (load: LoadSpan) => {
      // Values that a stream joined from a file stay fit if the file was only retracted, and never rejected.
      const isJoinedByStream = load.isWhole && (await this.lineage.parentsOf(load.table)).isStream;
      if (isJoinedByStream && kind === 'retracted_file') return false;
      if (!(await isSameFile(this.tools.sources, load, file))) return false;
      return hasPassedWithout();
    };
    return loads.map((load) => ({
      ...load,
      taintsJoins: kind === 'rejected_file',
      isUnfit: once(() => isUnfit(load)),
      cause: { kind, by: file.dataset, load },
    }));
  }

  /** Whether the reader's gates have passed the file's dataset without the file. */
  private async hasPassedWithout(file: RejectedFile, loads: readonly LoadSpan[]): Promise<boolean> {
    const ofDataset = await this.passedVersionsOf(file.dataset);
    if (ofDataset.length === 0) return false;
    const lineage = await this.lineage.followedBy(Object.fromEntries(ofDataset));
    const passed = newestAmong(lineage);
    const mended = await originsMendedIn(this.tools.database, lineage);
    const passedLoads = loads.filter(
      (load) => isWithin(load, passed.get(load.table) ?? -1) && !mended.has(load.origin),
    );
    for (const load of passedLoads) {
      if (await isSameFile(this.tools.sources, load, file)) return false;
    }
    return true;
  }

  /**
   * The dataset with the version of it that the reader's gates passed, or an empty list if they have nothing to do with it.
   * A dataset that is no longer defined may have been renamed, so all passed datasets whose rules can fail stand in for it.
   */
  private async passedVersionsOf(dataset: string): Promise<[table: string, version: number][]> {
    const { datasets } = this.reading.revision;
    const passed = [...(await this.passedVersions())];
    if (datasets.has(dataset)) return passed.filter(([table]) => table === dataset);
    return passed.filter(([table]) => datasets.get(table)?.expectations.some(canFail));
  }

  /**
   * Whether the rejected version has rows that the passed one lacks, or the two can't be compared. A table that was only
   * computed again, to the same rows, was not what the rules failed on.
   */
  private async differsFromPassed({ table_name: table, version, passed_version }: RejectedVersion): Promise<boolean> {
    const { database, tables, engine } = this.tools;
    const newest = (await tables.newest(database, table))?.version ?? -1;
    if (passed_version === null || passed_version > newest) return true;
    const rejected = await tables.version(database, table, version);
    const passed = await tables.version(database, table, passed_version);
    if (rejected.expired || passed.expired || !hasColumnsOf(passed, rejected)) return true;

    const { isStream } = await this.lineage.parentsOf(table);
    const onlyGrows = isStream && !passed.change_columns;
    if (!onlyGrows && rejected.total_rows !== passed.total_rows) return true;
    const change = await netChange(database, tables, version, passed);
    const { rows, except } = await change.removed();
    const values = comparableValues('t', rejected.columns).join(', ');
    const sql = `SELECT 1 FROM (SELECT ${values} FROM rejected t EXCEPT ALL SELECT ${values} FROM passed t) LIMIT 1`;
    const data = { rejected: asInput(rows), passed: asInput(except) };
    const difference = await engine.query(queryOver(sql, data), 1, this.reading);
    return difference.rows.length > 0;
  }
}

function hasColumnsOf(version: TableVersion, other: TableVersion): boolean {
  return other.columns.every(({ name, type }) => {
    const column = findColumn(version.columns, name);
    return column !== undefined && sameType(column.type, type);
  });
}
