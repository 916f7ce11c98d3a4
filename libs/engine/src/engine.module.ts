import path from 'node:path';
import { Inject, Injectable, Module } from '@nestjs/common';
import { DataRoots } from '@tidegate/connectors';
import { makeTemporaryFolder, type Settings } from '@tidegate/core';
import { LakeFolder, LakeFolderModule } from '@tidegate/lake';
import { Resources, SETTINGS } from '@tidegate/runtime';
import { FileCache, isS3, Stores } from '@tidegate/storage';
import { CachedEngine } from './cached.engine.js';
import { DuckDbEngine } from './duckdb/duckdb.engine.js';
import type { Engine } from './engine.js';

/** Gives an `Engine`. Which one depends on whether a module imports `TaskEngineModule` or `QueryEngineModule`. */
export const ENGINE = Symbol('engine');

/** The memory that Node itself needs. */
const NODE_MB = 256;
/** DuckDB uses more memory than it counts, so it is told only this share of what it may have. */
const COUNTED_SHARE = 0.75;
/** How many times its memory a person's query may spill to the disk. */
export const QUERY_SPILL_FACTOR = 4;

const TEMPORARY_FOLDER = Symbol('temporary folder');

async function openTemporaryFolder(resources: Resources): Promise<string> {
  const folder = await resources.open(makeTemporaryFolder, (made) => made.remove());
  return folder.path;
}

function resolveDataRoots(settings: Settings, lake: LakeFolder, stores: Stores): Promise<DataRoots> {
  return DataRoots.resolve(settings.dataRoots, [lake.root, settings.stateFolder], stores);
}

/** Opens engines that can touch only the lake, the data roots and the process's temporary folder. */
@Injectable()
class EngineFactory {
  private readonly cache: FileCache;

  constructor(
    private readonly lake: LakeFolder,
    private readonly roots: DataRoots,
    private readonly resources: Resources,
    @Inject(TEMPORARY_FOLDER) private readonly temporary: string,
    @Inject(SETTINGS) settings: Settings,
  ) {
    this.cache = new FileCache(roots.stores, path.join(temporary, 'cache'), settings.cacheMb * 2 ** 20);
  }

  async open(memoryMb: number, spillMb?: number): Promise<Engine> {
    const folders = [this.lake.root, ...this.roots.all].filter((folder) => !isS3(folder));
    const engine = await this.resources.open(
      () => new DuckDbEngine({ folders, temporary: this.temporary, memoryMb, spillMb }),
      (opened) => opened.close(),
    );
    return isS3(this.lake.root) ? new CachedEngine(engine, this.cache, spillMb) : engine;
  }
}

/** The folders that sources may be read from, and what the two engines share. */
@Module({
  imports: [LakeFolderModule],
  providers: [
    { provide: TEMPORARY_FOLDER, inject: [Resources], useFactory: openTemporaryFolder },
    { provide: DataRoots, inject: [SETTINGS, LakeFolder, Stores], useFactory: resolveDataRoots },
    EngineFactory,
  ],
  exports: [DataRoots, EngineFactory],
})
export class DataRootsModule {}

/** The engine that runs batches and operations. */
@Module({
  imports: [DataRootsModule],
  providers: [
    {
      provide: ENGINE,
      inject: [EngineFactory, SETTINGS],
      useFactory: (engines: EngineFactory, { memoryMb }: Settings) =>
        engines.open(Math.floor((memoryMb - NODE_MB) * COUNTED_SHARE)),
    },
  ],
  exports: [ENGINE, DataRootsModule],
})
export class TaskEngineModule {}

/** The engine that answers people's queries. It has memory of its own, so that no query takes a task's. */
@Module({
  imports: [DataRootsModule],
  providers: [
    {
      provide: ENGINE,
      inject: [EngineFactory, SETTINGS],
      useFactory: (engines: EngineFactory, { queryMemoryMb }: Settings) =>
        engines.open(queryMemoryMb, QUERY_SPILL_FACTOR * queryMemoryMb),
    },
  ],
  exports: [ENGINE, DataRootsModule],
})
export class QueryEngineModule {}
