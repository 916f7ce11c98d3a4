import { counted, MAX_SAMPLE_VALUE_LENGTH, required, TidegateError } from '@tidegate/core';
import { ALLOW_EMPTY_SNAPSHOT, type Dataset } from '@tidegate/definitions';
import { type Cell, cutText, type Read } from '@tidegate/engine';
import { type DataFile, dataOfFiles, rowsIn, type TableData } from '@tidegate/lake';
import { type Cdc, type Column, findColumn, SNAPSHOT_DELETE, SNAPSHOT_TIME } from '@tidegate/sql';
import { asInput, comparableValues, namesOf, queryOver, quoted } from '../reading/data.query.js';
import type { QueryTools } from '../reading/key.set.js';
import type { SnapshotCounts } from '../verdicts/flow.report.js';
import { writeRows } from './rows.writer.js';

/** A snapshot that its table's rules have judged. All three have the columns of the table's events. */
export interface JudgedSnapshot {
  kept: TableData;
  /** The rows that the rules dropped, as a quarantine has them. */
  dropped: TableData;
  /** The events of all earlier snapshots. */
  earlier: TableData;
  /** Set in a full refresh of a table that has rows. `earlier` is then empty, so those rows count as no deletes. */
  discardsStoredRows?: boolean;
}

/** Works out the change events that take a table from its last snapshot to the next. */
export class SnapshotComparer {
  private readonly cdc: Cdc;
  private readonly columns: Column[];
  private readonly keys: Column[];

  constructor(
    private readonly tools: QueryTools,
    private readonly dataset: Dataset,
    private readonly snapshot: JudgedSnapshot,
  ) {
    this.cdc = required(dataset.cdc, `the AUTO CDC of ${dataset.table}`);
    this.columns = snapshot.kept.columns;
    this.keys = this.cdc.keys.map((key) => required(findColumn(this.columns, key), `the key ${key}`));
  }

  /** Writes the events to `path`. It throws where the snapshot can't be right. */
  async writeEvents(path: string): Promise<{ files: DataFile[]; counts: SnapshotCounts; notes: string[] }> {
    const { engine, options } = this.tools;
    const { columns } = this;
    await this.refuseRepeatedKey();
    const files = await writeRows(engine, this.read(this.eventsSql(await this.moment())), { columns, path }, options);

    const events = { events: asInput(dataOfFiles(columns, files)) };
    const [deletes] = await this.firstRow(queryOver(`SELECT count_if(${SNAPSHOT_DELETE}) FROM events`, events));
    const deleted = Number(deletes ?? 0);
    this.refuseEmptySnapshot(deleted);
    const changed = rowsIn(files) - deleted;
    const counts = { unchanged: this.snapshot.kept.rows - changed, changed, deleted };
    const notes = [describeSnapshot(counts)];
    if (deleted > 0) notes.push(...(await this.notesOnDroppedKeys()));
    return { files, counts, notes };
  }

  /** A key gets an event where its row differs from its last event, and a delete where no row has it, not even a dropped one. */
  private eventsSql(moment: string): string {
    const { columns, keys } = this;
    const values = columns.filter(({ name }) => name !== SNAPSHOT_TIME && name !== SNAPSHOT_DELETE);
    const eventOf = (alias: string, isDelete: boolean) =>
      columns.map(({ name }) => {
        if (name === SNAPSHOT_TIME) return `TIMESTAMP '${moment}' AS ${name}`;
        return name === SNAPSHOT_DELETE ? `${isDelete} AS ${name}` : `${alias}.${quoted(name)}`;
      });
    const areEqual = (compared: readonly Column[]) => {
      const ofLast = comparableValues('l', compared);
      return comparableValues('s', compared)
        .map((value, index) => `${value} <=> ${required(ofLast[index], 'a value')}`)
        .join(' AND ');
    };
    return `WITH last_rows AS (SELECT * FROM earlier
        QUALIFY row_number() OVER (PARTITION BY ${namesOf(keys)} ORDER BY ${SNAPSHOT_TIME} DESC) = 1 AND NOT ${SNAPSHOT_DELETE}),
      seen_keys AS (SELECT ${namesOf(keys)} FROM kept UNION ALL SELECT ${namesOf(keys)} FROM dropped)
      SELECT ${eventOf('s', false).join(', ')} FROM kept s LEFT ANTI JOIN last_rows l ON ${areEqual(values)}
      UNION ALL SELECT ${eventOf('l', true).join(', ')} FROM last_rows l LEFT ANTI JOIN seen_keys s ON ${areEqual(keys)}`;
  }

  /** The snapshot's time. It is after that of every earlier event, whatever the clocks of the workers say. */
  private async moment(): Promise<string> {
    const sql = `SELECT string(greatest(current_timestamp(), max(${SNAPSHOT_TIME}) + INTERVAL 1 MICROSECOND)) FROM earlier`;
    const [moment] = await this.firstRow(this.read(sql));
    if (typeof moment !== 'string') throw new Error('Expected the time of a snapshot');
    return moment;
  }

  private async refuseRepeatedKey(): Promise<void> {
    const names = namesOf(this.keys);
    const sql = `SELECT count(*) OVER (), to_json(struct(${names}), map('ignoreNullFields', 'false')) AS example
      FROM (SELECT ${names} FROM kept GROUP BY ${names} HAVING count(*) > 1) ORDER BY example LIMIT 1`;
    const [count, example] = await this.firstRow(this.read(sql));
    if (typeof example !== 'string') return;
    const problem = `The snapshot has several rows for ${counted(Number(count), 'key')}`;
    const advice = `Mend it, read only the newest dump, or give the table CONSTRAINT one_row EXPECT UNIQUE (${this.cdc.keys.join(', ')}) ON VIOLATION DROP ROW.`;
    const withoutValues = `${problem}. ${advice}`;
    const message = this.dataset.keepsRejected
      ? `${problem}, such as ${cutText(example, MAX_SAMPLE_VALUE_LENGTH)}. ${advice}`
      : withoutValues;
    throw new TidegateError('repeated_key', message, { at: this.cdc.at, withoutValues });
  }

  /** A snapshot without rows is far more often a failed dump than a source that was emptied. */
  private refuseEmptySnapshot(deleted: number): void {
    const { kept, dropped, discardsStoredRows = false } = this.snapshot;
    const losesRows = deleted > 0 || discardsStoredRows;
    if (kept.rows + dropped.rows > 0 || !losesRows || this.dataset.allowsEmptySnapshot) return;
    const loss = discardsStoredRows ? 'empty the table' : `delete ${counted(deleted, 'key')}`;
    const message =
      `The snapshot has no rows, and would ${loss}, so nothing was written. Deliver it again. ` +
      `If the source is empty, give the table TBLPROPERTIES ('${ALLOW_EMPTY_SNAPSHOT}' = 'true').`;
    throw new TidegateError('empty_snapshot', message, { at: this.cdc.at });
  }

  private async notesOnDroppedKeys(): Promise<string[]> {
    if (this.snapshot.dropped.rows === 0) return [];
    const lacksKey = this.keys.map(({ name }) => `${quoted(name)} IS NULL`).join(' OR ');
    const [rows] = await this.firstRow(this.read(`SELECT count_if(${lacksKey}) FROM dropped`));
    if (Number(rows) === 0) return [];
    return [
      `The key is NULL in ${counted(Number(rows), 'dropped row')}, so it can't be told whether those are of keys that count as deleted.`,
    ];
  }

  private read(sql: string): Read {
    const { kept, dropped, earlier } = this.snapshot;
    return queryOver(sql, { kept: asInput(kept), dropped: asInput(dropped, true), earlier: asInput(earlier) });
  }

  private async firstRow(read: Read): Promise<Cell[]> {
    const { rows } = await this.tools.engine.query(read, 1, this.tools.options);
    return rows[0] ?? [];
  }
}

function describeSnapshot({ changed, deleted }: SnapshotCounts): string {
  if (changed + deleted === 0) return 'The snapshot changes no row.';
  return `Since the last snapshot: ${counted(changed, 'key')} new or changed, and ${deleted.toLocaleString('en-US')} deleted.`;
}
