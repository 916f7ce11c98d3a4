import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { FILES_AT_ONCE } from '@tidegate/core';
import { below, locate, type StoredFile } from '@tidegate/storage';
import { pMapIterable } from 'p-map';
import type { DataRoots } from '../../data.roots.js';
import {
  actionSchema,
  type AddedFile,
  type DeltaAction,
  type DeltaMetadata,
  type DeltaProtocol,
  type DeltaSnapshot,
} from './delta.actions.js';
import { unsupportedFeature } from './delta.protocol.js';

/** The folder of a Delta table that has its log. */
export const DELTA_LOG = '_delta_log';

const COMMIT_NAME = /^(\d{20})\.json$/;
/** A checkpoint is one file, or several that each say which of how many parts they are. */
const CHECKPOINT_NAME = /^(\d{20})\.checkpoint(?:\.\d{10}\.(\d{10}))?\.parquet$/;
const V2_CHECKPOINT_NAME = /^\d{20}\.checkpoint\.[\da-f-]{36}\./;

/** A file of the log, with the version that it is for. */
type LogFile = StoredFile & { version: number };

/** The log of a Delta table, as it was when it was listed. Its methods throw reasons that follow the table's name. */
export class DeltaLog {
  private readonly commits = new Map<number, LogFile>();
  /** The parts of the newest checkpoint that has all of them. */
  private checkpoint: LogFile[] = [];
  private hasV2Checkpoint = false;

  private constructor(private readonly roots: DataRoots) {}

  /** `folder` is the table's. One that has no log gives a log with no versions. */
  static async open(folder: string, roots: DataRoots): Promise<DeltaLog> {
    const log = new DeltaLog(roots);
    const logFolder = await roots.admit(locate(folder, DELTA_LOG), undefined);
    const checkpoints = new Map<string, LogFile[]>();
    for await (const file of roots.stores.of(folder).list(logFolder)) {
      const name = below(logFolder, file.location) ?? '';
      const logFile = { ...file, version: Number(name.slice(0, 20)) };
      if (COMMIT_NAME.test(name)) log.commits.set(logFile.version, logFile);
      log.hasV2Checkpoint ||= V2_CHECKPOINT_NAME.test(name);

      const [, version, partCount = '1'] = CHECKPOINT_NAME.exec(name) ?? [];
      if (version === undefined) continue;
      const parts = [...(checkpoints.get(version + partCount) ?? []), logFile];
      checkpoints.set(version + partCount, parts);
      if (parts.length === Number(partCount) && logFile.version > log.checkpointVersion) log.checkpoint = parts;
    }
    return log;
  }

  /** The newest version, or -1 where there is none. */
  get newest(): number {
    return [...this.commits.keys()].reduce((a, b) => Math.max(a, b), this.checkpointVersion);
  }

  /** A JSON value that changes with each commit, also where the table was made anew and has as many as before. */
  get marker(): unknown {
    return this.commits.get(this.newest) ?? this.checkpoint;
  }

  /** Whether the log still has all the commits that follow this version. */
  hasCommitsAfter(version: number): boolean {
    return [...this.commits.keys()].filter((each) => each > version).length === this.newest - version;
  }

  /** The actions of each commit that follows this version, oldest first. */
  async *commitsAfter(after: number): AsyncGenerator<{ version: number; actions: DeltaAction[] }> {
    const commits = [...this.commits.values()]
      .filter(({ version }) => version > after)
      .sort((a, b) => a.version - b.version);
    const read = async (file: LogFile) => ({ version: file.version, actions: await this.actionsIn(file, parseCommit) });
    yield* pMapIterable(commits, read, { concurrency: FILES_AT_ONCE });
  }

  /** The table at its newest version. */
  async snapshot(): Promise<DeltaSnapshot> {
    if (!this.hasCommitsAfter(this.checkpointVersion)) {
      throw this.hasV2Checkpoint
        ? unsupportedFeature('v2Checkpoint')
        : new Error('its log lacks versions that no checkpoint makes up for. Copy all of _delta_log.');
    }
    const files = new Map<string, AddedFile>();
    let metadata = undefined as DeltaMetadata | undefined;
    let protocol = undefined as DeltaProtocol | undefined;
    const apply = (actions: readonly DeltaAction[]) => {
      // A commit that gives a file a deletion vector both removes and adds it, in any order.
      for (const { remove } of actions) if (remove) files.delete(remove.path);
      for (const action of actions) {
        if (action.add) files.set(action.add.path, action.add);
        metadata = action.metaData ?? metadata;
        protocol = action.protocol ?? protocol;
      }
    };
    for (const part of this.checkpoint) apply(await this.actionsIn(part, parseCheckpoint));
    for await (const { actions } of this.commitsAfter(this.checkpointVersion)) apply(actions);
    if (!metadata || !protocol) throw new Error('its log has no schema, or no protocol. Copy all of _delta_log.');
    return { version: this.newest, metadata, protocol, files };
  }

  private get checkpointVersion(): number {
    return this.checkpoint[0]?.version ?? -1;
  }

  private async actionsIn(
    { location }: LogFile,
    parse: (bytes: Buffer) => unknown[] | Promise<unknown[]>,
  ): Promise<DeltaAction[]> {
    const name = `${DELTA_LOG}/${path.basename(location)}`;
    const content = await this.roots.stores.of(location).read(await this.roots.admit(location, undefined));
    if (!content) throw new Error(`${name} was removed while the log was read. Try again.`);
    const bytes = await buffer(content);
    try {
      return (await parse(bytes)).map((action) => actionSchema.parse(action));
    } catch (cause) {
      throw new Error(`${name} is cut short or corrupt. Copy it again.`, { cause });
    }
  }
}

function parseCommit(bytes: Buffer): unknown[] {
  const lines = bytes
    .toString()
    .split('\n')
    .filter((line) => line.trim() !== '');
  if (lines.length === 0) throw new Error('A commit has no action');
  return lines.map((line): unknown => JSON.parse(line));
}

/** A checkpoint's removed files are no part of its version, and so aren't read. */
async function parseCheckpoint(bytes: Buffer): Promise<unknown[]> {
  const [{ parquetReadObjects }, { decompress }] = await Promise.all([import('hyparquet'), import('fzstd')]);
  const file = new Uint8Array(bytes).buffer;
  const compressors = { ZSTD: (input: Uint8Array) => decompress(input) };
  return parquetReadObjects({ file, compressors, columns: ['add', 'metaData', 'protocol'] });
}
