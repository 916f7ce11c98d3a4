import { Inject, Injectable } from '@nestjs/common';
import { required } from '@tidegate/core';
import { Database } from '@tidegate/database';
import { type Engine, ENGINE } from '@tidegate/engine';
import { Lake } from '@tidegate/lake';
import { type GivenTable, writeInputFolder } from '../reading/input.folder.js';
import type { UpdateContext } from './update.context.js';

/** Gives a command task its inputs, at the versions that its update has planned. */
@Injectable()
export class CommandInputs {
  constructor(
    private readonly database: Database,
    private readonly lake: Lake,
    @Inject(ENGINE) private readonly engine: Engine,
  ) {}

  /** Does `work` with a folder that has the inputs, and removes the folder afterwards. */
  async use<T>(
    { pipeline, signal }: UpdateContext,
    numbers: ReadonlyMap<string, number>,
    work: (folder: string) => Promise<T>,
  ): Promise<T> {
    const { database, lake, engine } = this;
    const tables: GivenTable[] = [];
    for (const [name, table] of pipeline.commandInputs ?? []) {
      const version = await lake.tables.version(database, table, required(numbers.get(table), `a version of ${table}`));
      tables.push({ name, data: await lake.tables.data(database, version) });
    }
    const scratch = engine.newScratch();
    try {
      const folder = await scratch.newPath();
      await writeInputFolder(engine, folder, tables, { signal });
      return await work(folder);
    } finally {
      await scratch.remove();
    }
  }
}
