import { isDeepStrictEqual } from 'node:util';
import { required } from '@tidegate/core';
import type { Database } from '@tidegate/database';
import {
  changeChecksQuery,
  changeQuery,
  type Dataset,
  FRESH_EVENTS,
  IDENTITY,
  type InputKey,
  inputName,
  isKeyType,
} from '@tidegate/definitions';
import type { InputData, Read } from '@tidegate/engine';
import {
  type CatalogFile,
  dataOfFiles,
  filesOf,
  filesWithStatisticsOf,
  type Lake,
  type Retraction,
  type TableData,
  type TableVersion,
  withNextColumns,
} from '@tidegate/lake';
import { type Cdc, type Column, findColumn, isRepeatable, sameType, someExpression } from '@tidegate/sql';
import { asInput, queryAsInput, queryOver, quoted } from '../reading/data.query.js';
import { KeySet, type QueryTools, writeToScratch } from '../reading/key.set.js';
import { checkEvents } from './event.checker.js';
import { type Removal, rowsLeft } from './row.remover.js';

/** A batch of change events, with the version that it is applied to. */
export interface EventAddition {
  /** The version as it is stored. Undefined where the events are all that the table will have. */
  base: TableVersion | undefined;
  columns: Column[];
  fresh: TableData;
  /** The loads whose events are being taken out. */
  retracted: readonly Retraction[];
  /** The single events that are being taken out. */
  removal: Removal | undefined;
  /** Whether all rows are to be made again, although no event touches them. */
  recomputes: boolean;
  /** What the events were made from. */
  sources: InputData[];
}

/** The rows to write, and the files whose place they take. */
export interface AppliedEvents {
  rows: Read;
  removed: CatalogFile[];
  notes: string[];
}

/** The keys that a batch's events have in one of the KEYS columns. */
interface TouchedKeys {
  keys: KeySet;
  by: InputKey;
}

/**
 * Works out what change events do to the rows of an AUTO CDC table. A key's rows follow from that key's events alone, so
 * only the events and the files of the batch's keys are read, where that is certain to be enough.
 */
export class EventApplier {
  private readonly cdc: Cdc;
  /** The version that the events are applied to, with the columns that the batch gives it. */
  private readonly base: TableVersion | undefined;

  constructor(
    private readonly database: Database,
    private readonly lake: Lake,
    private readonly tools: QueryTools,
    private readonly dataset: Dataset,
    private readonly addition: EventAddition,
  ) {
    this.cdc = required(dataset.cdc, `the AUTO CDC of ${dataset.table}`);
    const { base, columns, fresh } = addition;
    this.base = base && withNextColumns(base, { columns, change_columns: fresh.columns });
  }

  async apply(): Promise<AppliedEvents> {
    const { dataset, cdc, tools, base } = this;
    const { fresh, retracted, removal, recomputes, sources } = this.addition;
    const query = required(changeQuery(dataset, fresh.columns), `the query that makes the rows of ${dataset.table}`);
    const none = asInput(dataOfFiles(fresh.columns, []));
    const touched = base && (await this.touchedKeys());
    const earlier = base ? await this.earlierEvents(base, touched) : none;

    const findings = this.overEvents(changeChecksQuery(cdc, fresh.columns, dataset.engine), earlier);
    const { touchesEarlierRows, notes } = await checkEvents(
      tools.engine,
      { cdc, findings, fresh: asInput(fresh), sources },
      tools.options,
    );
    const isMerge = touchesEarlierRows || retracted.length > 0 || removal?.events !== undefined || recomputes;
    if (!base || !isMerge) return { rows: this.overEvents(query, isMerge ? earlier : none), removed: [], notes };

    const rows = this.overEvents(query, earlier);
    if (touched) return { ...(await this.withUntouchedRows(base, rows, touched)), notes };
    return { rows, removed: await filesOf(this.database, base, ['data']), notes };
  }

  /** Undefined where all of the table must be made again. Of several KEYS, it takes the one that has the most values. */
  private async touchedKeys(): Promise<TouchedKeys | undefined> {
    const { cdc, tools } = this;
    const { fresh, columns, removal } = this.addition;
    const events = removal?.events ? [fresh, removal.events] : [fresh];
    if (!tools.engine.takesShortcuts || this.mayChangeOtherKeys()) return undefined;

    let best: TouchedKeys | undefined;
    for (const name of cdc.keys) {
      const column = findColumn(fresh.columns, name);
      const stored = findColumn(columns, name);
      if (!column || !stored || !isKeyType(column.type) || !sameType(column.type, stored.type)) continue;
      const by = { column, key: IDENTITY };
      const keys = await KeySet.of(
        events.map((rows) => ({ ...by, rows: asInput(rows) })),
        tools,
      );
      if (keys.size > (best?.keys.size ?? -1)) best = { keys, by };
    }
    return best;
  }

  /** Whether making the table again could change the rows of a key that the batch has no event for. */
  private mayChangeOtherKeys(): boolean {
    const { cdc, dataset } = this;
    const { base, columns, retracted, recomputes } = this.addition;
    if (recomputes || retracted.length > 0 || cdc.truncateWhen || !isDeepStrictEqual(columns, base?.columns))
      return true;
    // A generated column's expression can have been edited. A list without types can rename a key, by its position.
    if (dataset.declared.some(({ generated, type }) => generated !== undefined || type === undefined)) return true;
    const clauses = cdc.deleteWhen ? [cdc.sequence, cdc.deleteWhen] : [cdc.sequence];
    return (
      !isRepeatable(clauses) || clauses.some((clause) => someExpression(clause, ({ kind }) => kind === 'parameter'))
    );
  }

  /** The stored events that still count: all, or those of the touched keys. */
  private async earlierEvents(base: TableVersion, touched: TouchedKeys | undefined): Promise<InputData> {
    const { database, lake } = this;
    const { retracted, removal } = this.addition;
    const all = await filesWithStatisticsOf(database, base, 'changes');
    const needed = new Set(touched ? await touched.keys.filesThatMayHave(all, touched.by) : all);
    const skipped = all.filter((file) => !needed.has(file));
    const stored = await rowsLeft({ database, lake }, base, 'changes', removal, skipped);
    stored.without.push(...retracted.map(({ origin }) => origin));
    const events = asInput(stored);
    if (!touched) return events;
    // The checks and the query read these several times.
    const ofKeys = touched.keys.among({ ...touched.by, rows: events });
    return asInput(dataOfFiles(ofKeys.columns, await writeToScratch(this.tools, ofKeys)));
  }

  /** Adds to the touched keys' new rows the other rows of the files that can have those keys. */
  private async withUntouchedRows(
    base: TableVersion,
    rows: Read,
    { keys, by }: TouchedKeys,
  ): Promise<Omit<AppliedEvents, 'notes'>> {
    const { database } = this;
    const column = required(findColumn(base.columns, by.column.name), 'a stored key');
    const all = await filesWithStatisticsOf(database, base, 'data');
    const mayHaveKeys = await keys.filesThatMayHave(all, { ...by, column });
    // Streams know a version that changed rows by its removing a file. That must not depend on the files' statistics.
    const removed = mayHaveKeys.length > 0 ? mayHaveKeys : all.slice(-1);
    const old = await this.lake.tables.dataOf(database, base, 'data', removed, { depth: 'checksum' });
    const untouched = keys.outside({ ...by, column, rows: asInput(old) });
    const changed = queryAsInput(rows);
    const values = base.columns.map(
      ({ name }) => `${findColumn(changed.columns, name) ? quoted(name) : 'NULL'} AS ${quoted(name)}`,
    );
    const sql = `SELECT * FROM untouched UNION ALL SELECT ${values.join(', ')} FROM changed`;
    return { rows: queryOver(sql, { untouched, changed }), removed };
  }

  private overEvents(query: Read['query'], earlier: InputData): Read {
    return overEvents(query, { fresh: asInput(this.addition.fresh), earlier }, this.tools.options.parameters);
  }
}

/** One of the queries of AUTO CDC, over a batch's events and those that came before. */
export function overEvents(
  query: Read['query'],
  { fresh, earlier }: { fresh: InputData; earlier: InputData },
  parameters: Read['parameters'],
): Read {
  const inputs = new Map(query.inputs.map((input) => [input, inputName(input) === FRESH_EVENTS ? fresh : earlier]));
  return { query, inputs, parameters };
}
