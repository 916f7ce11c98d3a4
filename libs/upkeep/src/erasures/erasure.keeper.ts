import { Inject, Injectable } from '@nestjs/common';
import type { ErrorReporter } from '@tidegate/core';
import { Database, Sql } from '@tidegate/database';
import type { Definitions } from '@tidegate/definitions';
import { ENGINE, type Engine } from '@tidegate/engine';
import { audit } from '@tidegate/events';
import { Lake, namesWithLeftFolders, removeLeftFolder, rowsChangedBy } from '@tidegate/lake';
import { deleteUnwantedRequests, ErasureReach, TableBusy } from '@tidegate/operations';
import { type Erasure, finishErasure, notePurged, openErasures } from '@tidegate/pipelines';
import { DefinitionStore } from '@tidegate/revisions';
import { REPORTER } from '@tidegate/runtime';
import { CopyFinder } from './copy.finder.js';
import { type ErasureWait, WaitFinder } from './erasure.waits.js';
import { placesOutOfReach, rowsWithOtherValues } from './out-of-reach.js';
import { forgetQuotedRows } from './quoted.rows.js';
import { TablePurger } from './table.purger.js';

/** An erasure as the API gives it. Once it is done, this is its receipt. It has no value and no hash. */
export interface ErasureView {
  id: number;
  state: 'open' | 'done';
  table: string;
  column: string;
  values: number;
  version: number;
  rows: number;
  quarantined: number;
  by: string;
  reason: string;
  created_at: Date;
  done_at: Date | null;
  /** The tables that have no copy left. */
  purged: string[];
  waiting_for: ErasureWait[];
  /** The places that may still have the rows, and that Tidegate can't change. */
  out_of_reach: string[];
}

/** Sees each erasure through: it purges every table that is ready, and says what the others wait for. */
@Injectable()
export class ErasureKeeper {
  constructor(
    private readonly database: Database,
    private readonly definitions: DefinitionStore,
    private readonly lake: Lake,
    private readonly purger: TablePurger,
    @Inject(ENGINE) private readonly engine: Engine,
    @Inject(REPORTER) private readonly report: ErrorReporter,
  ) {}

  /** Advances every open erasure. One that meets an error stays open, and the next upkeep tells of that. */
  async tryToAdvance(signal: AbortSignal): Promise<void> {
    for (const erasure of await openErasures(this.database))
      await this.advance(erasure, signal).catch((error: unknown) =>
        this.report(`going on with the erasure ${erasure.id}`, error),
      );
  }

  async outOfReach(erasure: Pick<Erasure, 'table_name' | 'column_name'>): Promise<string[]> {
    const definitions = await this.definitions.current();
    const wasCorrected = (await rowsChangedBy(this.database, 'correct', [erasure.table_name])).size > 0;
    return [
      ...rowsWithOtherValues(definitions, erasure, wasCorrected),
      ...placesOutOfReach(definitions, erasure.table_name, this.lake.folder),
    ];
  }

  async view(erasure: Erasure): Promise<ErasureView> {
    const { id, table_name: table, version, rows, quarantined, reason, created_at, done_at } = erasure;
    const definitions = await this.definitions.current();
    const reach = await ErasureReach.load(this.database, definitions, erasure);
    const left = done_at ? [] : await tablesLeft(reach);
    return {
      id,
      state: done_at ? 'done' : 'open',
      table,
      column: erasure.column_name,
      values: erasure.hashes.length,
      version,
      rows,
      quarantined,
      by: erasure.erased_by,
      reason,
      created_at,
      done_at,
      purged: Object.keys(erasure.purged)
        .filter((each) => !left.includes(each))
        .sort(),
      waiting_for: done_at ? [] : await this.waitsOf(erasure, definitions, reach),
      out_of_reach: await this.outOfReach(erasure),
    };
  }

  private async waitsOf(erasure: Erasure, definitions: Definitions, reach: ErasureReach): Promise<ErasureWait[]> {
    const finder = await WaitFinder.load(this.database, definitions, reach);
    const waits: ErasureWait[] = [];
    for (const table of await tablesLeft(reach)) waits.push(...(await finder.waitsOf(table)));
    if (waits.length > 0) return waits;
    const message = 'The next upkeep takes the rows out of the earlier versions. To do that now: tidegate upkeep';
    return [{ kind: 'upkeep', table: erasure.table_name, message }];
  }

  /** Does all that can be done now for an open erasure, and says whether that has ended it. */
  async advance(erasure: Erasure, signal: AbortSignal): Promise<boolean> {
    const { database, lake, engine } = this;
    const definitions = await this.definitions.current();
    const reach = await ErasureReach.load(database, definitions, erasure);
    const isFree = async (sql: Sql, table: string) => {
      // This reads everything again, in the commit's transaction: a hold or a pass may have come meanwhile.
      const waits = await WaitFinder.load(sql, definitions, await ErasureReach.load(sql, definitions, erasure));
      return (await waits.waitsOf(table)).length === 0;
    };
    const waits = await WaitFinder.load(database, definitions, reach);
    const tools = { database, lake, engine, options: { signal, parameters: {}, scratch: engine.newScratch() } };
    const finder = new CopyFinder(tools, erasure, reach);
    const left = new Set(await tablesLeft(reach));
    for (const name of await namesWithLeftFolders(database)) await removeLeftFolder(database, lake.folder, name);
    try {
      for (const table of [...left].reverse()) {
        const isNeededDownstream = reach.tables
          .slice(reach.tables.indexOf(table) + 1)
          .some((child) => left.has(child) && reach.parentsOf(child).includes(table));
        if (isNeededDownstream || (await waits.waitsOf(table)).length > 0) continue;
        try {
          await this.purger.purge(tools, { erasure, table, copies: await finder.copiesIn(table), definitions }, (sql) =>
            isFree(sql, table),
          );
        } catch (error) {
          if (error instanceof TableBusy) continue;
          throw error;
        }
        await notePurged(database, erasure.id, table, (await reach.recordOf(table)).versions.length - 1);
        left.delete(table);
      }
    } finally {
      await tools.options.scratch.remove();
    }
    if (left.size > 0) return false;
    return database.transaction(async (sql) => {
      // A batch that failed after its table was purged can have quoted a row.
      for (const table of reach.tables) await forgetQuotedRows(sql, table);
      await deleteUnwantedRequests(sql);
      const isFinished = await finishErasure(sql, erasure.id);
      if (isFinished)
        await audit(sql, { name: 'Tidegate' }, 'erasure.done', erasure.table_name, {
          erasure: erasure.id,
          tables: reach.tables,
        });
      return isFinished;
    });
  }
}

/** The tables that may still have a copy, each after those that it was built from. */
async function tablesLeft(reach: ErasureReach): Promise<string[]> {
  const left: string[] = [];
  for (const table of reach.tables) if (!(await reach.isPurged(table))) left.push(table);
  return left;
}
