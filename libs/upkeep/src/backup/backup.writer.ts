import { appendFile, writeFile } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { Inject, Injectable } from '@nestjs/common';
import type { Scratch } from '@tidegate/connectors';
import { type Clock, packageVersion, TidegateError } from '@tidegate/core';
import { appliedMigrations, Database, dumpedTables, dumpRows, type Sql } from '@tidegate/database';
import { ENGINE, type Engine } from '@tidegate/engine';
import { type Actor, audit } from '@tidegate/events';
import {
  allTables,
  type CatalogFile,
  DAMAGE_IN_WORDS,
  keptFilesOf,
  Lake,
  noteFileDamaged,
  readBatchPath,
} from '@tidegate/lake';
import { pastCursorFiles } from '@tidegate/pipelines';
import { CLOCK } from '@tidegate/runtime';
import { locate, Stores } from '@tidegate/storage';
import { type Pack, pack } from 'tar-stream';
import { describeDamage, findDamage } from '../damage.finder.js';
import { cursorFiles } from '../version.usage.js';
import { type BackupHeader, CHECKSUMS, hashing, HEADER } from './backup.format.js';

const MAX_ROUNDS = 5;

const nameInLake = (table: string, path: string) => `${table.replaceAll('.', '/')}/${path}`;

/** The database at one moment, as a dump file for each of its tables, and the lake's files that go with it. */
interface Snapshot {
  dumps: Map<string, string>;
  /** `record` is the file's row of the catalog, where it has one. */
  files: { name: string; isNeeded: boolean; record?: CatalogFile }[];
}

interface Contents {
  migrations: string[];
  first: Snapshot;
  /** Takes a newer snapshot. */
  again: () => Promise<Snapshot>;
  /** The files that were known to be damaged or gone before the backup began. */
  lost: ReadonlySet<string>;
}

/** Writes all state as of one moment, while runs go on. */
@Injectable()
export class BackupWriter {
  constructor(
    private readonly database: Database,
    private readonly lake: Lake,
    private readonly stores: Stores,
    @Inject(ENGINE) private readonly engine: Engine,
    @Inject(CLOCK) private readonly clock: Clock,
  ) {}

  /**
   * A file that the lake has lost is left out, and a damaged one is copied as it is, since a backup of all the rest is better
   * than none. `warn` hears of such files before the first byte is written.
   */
  async write(
    to: NodeJS.WritableStream,
    actor: Actor,
    signal: AbortSignal,
    warn: (message: string) => void,
  ): Promise<void> {
    const { database, lake } = this;
    const { damaged: lost } = await findDamage(database, lake, { depth: 'size', signal });
    const lostNames = lost.map(({ table, path }) => nameInLake(table, path));
    if (lost.length > 0) warn(`${describeDamage(lost, lake.folder)} The backup has all the rest.`);
    await audit(database, actor, 'backup.write', 'everything', lost.length > 0 ? { lost_files: lostNames } : {});

    const scratch = this.engine.newScratch();
    try {
      const migrations = await appliedMigrations(database);
      const again = () => this.snapshot(scratch, migrations);
      // Before the first byte, a failure such as a full temporary folder can still be the answer.
      const first = await again();
      const archive = pack();
      const filled = this.fill(archive, { migrations, first, again, lost: new Set(lostNames) }, signal).then(
        () => archive.finalize(),
        (error: unknown) => archive.destroy(error instanceof Error ? error : undefined),
      );
      await pipeline(archive, to).finally(() => filled);
    } finally {
      await scratch.remove();
    }
  }

  private async fill(archive: Pack, { migrations, first, again, lost }: Contents, signal: AbortSignal): Promise<void> {
    const hashes = new Map<string, string>();
    const add = async (name: string, location: string) => {
      if (hashes.has(name)) return true;
      const store = this.stores.of(location);
      const file = await store.stat(location);
      const content = file && (await store.read(location, signal));
      if (!content) return false;
      try {
        // The library's streams work with Node's, and have types of their own.
        const entry = archive.entry({ name, size: file.size, mode: 0o600 }) as unknown as NodeJS.WritableStream;
        await pipeline(hashing(name, content, hashes), entry, { signal });
        return true;
      } finally {
        content.destroy();
      }
    };
    const header: BackupHeader = {
      format: 1,
      tidegate: packageVersion(),
      made_at: this.clock.now().toISOString(),
      migrations,
    };
    archive.entry({ name: HEADER }, JSON.stringify(header));

    // A file can go between the snapshot and its turn. A later snapshot then has no need of it, and files never change.
    for (let round = 1; ; round++) {
      const { dumps, files } = round === 1 ? first : await again();
      const gone: string[] = [];
      for (const { name, isNeeded, record } of files) {
        const isAdded = await add(`lake/${name}`, locate(this.lake.folder.root, name));
        if (lost.has(name) || !isNeeded) continue;
        if (!isAdded) gone.push(name);
        else if (record?.sha256 && record.sha256 !== hashes.get(`lake/${name}`)) await this.refuseDamaged(record, name);
      }
      if (gone.length > 0 && round < MAX_ROUNDS) continue;
      if (gone[0])
        throw new TidegateError('storage_failed', `The lake lost ${gone[0]} during the backup. Make it again.`);
      for (const [table, dump] of dumps) await add(`database/${table}.jsonl`, dump);
      archive.entry({ name: CHECKSUMS }, JSON.stringify(Object.fromEntries(hashes)));
      return;
    }
  }

  /** It is too late to warn, and a backup must not look sound when it isn't. The next one knows of the damage, and warns. */
  private async refuseDamaged(file: CatalogFile, name: string): Promise<never> {
    await noteFileDamaged(this.database, file, 'checksum');
    const message = `${locate(this.lake.folder.root, name)} ${DAMAGE_IN_WORDS.checksum}. Make the backup again, to get all the rest.`;
    throw new TidegateError('file_damaged', message);
  }

  private async snapshot(scratch: Scratch, migrations: readonly string[]): Promise<Snapshot> {
    const dumps = new Map<string, string>();
    const files: Snapshot['files'] = [];
    await this.database.snapshot(async (sql) => {
      if ((await appliedMigrations(sql)).length !== migrations.length)
        throw new TidegateError('changed_meanwhile', 'Tidegate was upgraded during the backup. Make it again.');
      for (const table of await dumpedTables(sql)) dumps.set(table, await dumpTable(sql, table, scratch));
      for (const { name: table } of await allTables(sql)) {
        for (const record of await keptFilesOf(sql, table))
          files.push({ name: nameInLake(table, record.path), isNeeded: record.is_required, record });
        for (const path of await cursorFiles(sql, table)) files.push({ name: nameInLake(table, path), isNeeded: true });
        for (const path of await pastCursorFiles(sql, table))
          files.push({ name: nameInLake(table, path), isNeeded: false });
      }
    });
    return { dumps, files: [...files, ...(await this.filesOfWaivers())] };
  }

  /** The hashes by which a waiver knows the rows of a failed batch. No version names those files. */
  private async filesOfWaivers(): Promise<Snapshot['files']> {
    const { folder } = this.lake;
    const files: Snapshot['files'] = [];
    for (const table of await folder.tables()) {
      for await (const { location } of folder.store.list(folder.absolutePath(table, '_quarantine'))) {
        const path = folder.relativePath(table, location);
        if (readBatchPath(path)?.role === 'rejected') files.push({ name: nameInLake(table, path), isNeeded: false });
      }
    }
    return files;
  }
}

/** Writes a table of the database to a file, with one line for each row, and returns the file's path. */
async function dumpTable(sql: Sql, table: string, scratch: Scratch): Promise<string> {
  const dump = await scratch.newPath();
  await writeFile(dump, '');
  for await (const rows of dumpRows(sql, table))
    await appendFile(dump, rows.map((row) => `${JSON.stringify(row)}\n`).join(''));
  return dump;
}
