import { Inject, Injectable } from '@nestjs/common';
import { type Clock, type ErrorReporter, FILES_AT_ONCE, shortName, TidegateError } from '@tidegate/core';
import { INSTALLATION_ID, type Sql } from '@tidegate/database';
import { CLOCK, currentSpan, FAULT_POINTS, type FaultPoints, inSpan, REPORTER } from '@tidegate/runtime';
import { isS3 } from '@tidegate/storage';
import pMap from 'p-map';
import { DeltaPublisher, lakeAhead } from './delta.publisher.js';
import { stagedFileGone } from './file.stager.js';
import { LakeFolder } from './lake.folder.js';
import { requireMarker } from './lake.marker.js';
import { recordFiles } from './stores/catalog.store.js';
import { appendEntry } from './stores/delta-entry.store.js';
import { advanceTable, type LakeTable, lastEntryOf } from './stores/lake-table.store.js';
import { insertVersion } from './stores/version.store.js';
import type { StagedFile } from './table.file.js';
import type { DraftVersion } from './table.version.js';

/** One transaction that makes versions, together with all that must be on record with them. */
export interface Commit {
  /** What is committed, as the fault points name it. */
  subjects: readonly string[];
  /** Opens the transaction, and throws unless whoever commits still has the right to. */
  guarded: (work: (sql: Sql) => Promise<void>) => Promise<void>;
  /** Runs inside the transaction. It calls `add` for each version, and writes the records that go with it. */
  write: (sql: Sql, add: (draft: DraftVersion) => Promise<void>) => Promise<void>;
  /** Whether a table that this commit creates is to log only the versions that gates pass. */
  logsPassed?: boolean;
}

/** Names the commit's span after the tables that got a version. */
function describeInSpan(tables: readonly LakeTable[]): void {
  const span = currentSpan();
  if (!span || tables.length === 0) return;
  const names = tables.map(({ name }) => name);
  span.rename(`commit ${names.map(shortName).join(', ')}`);
  span.annotate({
    'tidegate.table': names.join(),
    'tidegate.version': tables.length === 1 ? tables[0]?.version : undefined,
  });
}

/** The one way in which a table gets a version, whether from a batch or from an operation. */
@Injectable()
export class Committer {
  constructor(
    private readonly folder: LakeFolder,
    private readonly publisher: DeltaPublisher,
    @Inject(INSTALLATION_ID) private readonly installation: string,
    @Inject(CLOCK) private readonly clock: Clock,
    @Inject(FAULT_POINTS) private readonly faultPoint: FaultPoints,
    @Inject(REPORTER) private readonly report: ErrorReporter,
  ) {}

  commit(commit: Commit): Promise<void> {
    return inSpan('commit', {}, () => this.commitAndPublish(commit));
  }

  private async commitAndPublish({ subjects, guarded, write, logsPassed }: Commit): Promise<void> {
    for (const subject of subjects) await this.faultPoint('before_commit', subject);
    const tables: LakeTable[] = [];
    await guarded((sql) =>
      write(sql, async (draft) => {
        tables.push(await this.add(sql, draft, logsPassed));
      }),
    );
    describeInSpan(tables);
    for (const subject of subjects) await this.faultPoint('after_commit', subject);

    // The versions stand whatever happens here. The publisher's duty writes what is left.
    for (const table of tables)
      await this.publisher
        .publishTable(table)
        .catch((error: unknown) => this.report(`writing the Delta log of ${table.name}`, error));
  }

  /** Makes a version inside a transaction that is about more than tables, such as a deploy's. The publisher's duty logs it. */
  async add(sql: Sql, draft: DraftVersion, logsPassed = false): Promise<LakeTable> {
    // The lake is asked while the database works. Its answers are looked at below, in the order of their importance.
    const marker = requireMarker(this.folder, this.installation);
    const stagedFiles = this.requireStagedFiles(draft);
    const [table] = await Promise.all([
      advanceTable(sql, draft, logsPassed),
      Promise.allSettled([marker, stagedFiles]),
    ]);
    if (!table) {
      // Writers hold their pipeline's turn, so this happens only where the table has just moved to another pipeline.
      const message = `Another pipeline wrote ${shortName(draft.table_name)} meanwhile. Repair the run.`;
      throw new TidegateError('write_conflict', message);
    }
    // A disk can be unmounted, and a database replaced, long after a process has checked them at its start.
    await marker;
    await this.requireLogNotAhead(sql, table);
    await stagedFiles;
    const now = this.clock.now();
    await insertVersion(sql, draft, now);
    await recordFiles(sql, draft);
    if (table.last_entry === null || table.logs_passed) return table;

    // The table once logged only passed versions, so its log has numbers of its own.
    const { table_name, version, kind } = draft;
    const number = table.last_entry + 1;
    await appendEntry(sql, { table_name, number, version, kind, is_empty: false, logged_at: now });
    return { ...table, last_entry: number };
  }

  /** The table's row is locked by now, so no other process can have committed the log's next entry. */
  private async requireLogNotAhead(sql: Sql, table: LakeTable): Promise<void> {
    const { folder } = this;
    // The row already has the new version.
    const next = lastEntryOf({ ...table, version: table.version - 1 }) + 1;
    if (await folder.store.stat(folder.logPath(table.name, next))) throw lakeAhead(folder, table.name, next);
    // The publisher stops at an entry that disagrees, so that would be the first one that is still to be published.
    const unpublished = table.published_version + 1;
    if (unpublished < next) await this.publisher.requireLogAgrees(sql, table, unpublished);
  }

  /** A lake that was away while the files were written, and is back now, has its marker but not the files. */
  private async requireStagedFiles({ table_name, added }: DraftVersion): Promise<void> {
    // A bucket can't be swapped for another while files are staged, so those requests are spared.
    if (isS3(this.folder.root)) return;
    const requireFile = async ({ path }: StagedFile) => {
      const location = this.folder.absolutePath(table_name, path);
      if (!(await this.folder.store.stat(location))) throw stagedFileGone(location);
    };
    await pMap(added, requireFile, { concurrency: FILES_AT_ONCE });
  }
}
