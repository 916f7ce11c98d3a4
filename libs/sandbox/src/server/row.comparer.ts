import { required } from '@tidegate/core';
import type { Cell, InputData, QueryData, Rows } from '@tidegate/engine';
import type { TableData } from '@tidegate/lake';
import {
  areCloseSql,
  asInput,
  comparableValues,
  namesOf,
  queryAsInput,
  queryOver,
  quoted,
  storeRows,
  unpairedRowsSql,
} from '@tidegate/pipelines';
import { type Column, containsKind, findColumn, isFloating, isNumeric, sameType } from '@tidegate/sql';
import type { SandboxTools } from '../sandbox.batch.js';
import type { SandboxTable } from '../sandbox.table.js';
import type { RowDifference } from './sandbox.answers.js';

const NO_ROWS: Rows = { columns: [], rows: [] };

export const NO_DIFFERENCE: RowDifference = {
  rows_added: 0,
  rows_removed: 0,
  key: null,
  rows_changed: 0,
  cells_changed: {},
  repeated_keys: 0,
  samples: { added: NO_ROWS, removed: NO_ROWS, changed: NO_ROWS, repeated_keys: NO_ROWS },
};

/** Whether two tables have the same columns and rows, and their quarantines as many rows. */
export async function areSameTables(tools: SandboxTools, before: SandboxTable, after: SandboxTable): Promise<boolean> {
  return (
    before.quarantine.rows === after.quarantine.rows &&
    (await areSameRows(tools, before.rows, after.rows, after.stamps))
  );
}

/** Whether two sets of rows have the same columns, and the same rows but for the columns `ignored`. */
export async function areSameRows(
  tools: SandboxTools,
  before: TableData,
  after: TableData,
  ignored: readonly string[],
): Promise<boolean> {
  const isInBoth = ({ name, type }: Column) =>
    before.columns.some((each) => each.name === name && sameType(each.type, type));
  if (before.rows !== after.rows || before.columns.length !== after.columns.length || !after.columns.every(isInBoth))
    return false;
  const { rows_added } = await new RowComparer(tools, before, after, ignored).compare({ limit: 0 });
  return rows_added === 0;
}

/** Compares two sets of rows in the columns that both have. Repeated rows count, and NULL equals NULL. */
export class RowComparer {
  /** The columns that are compared. */
  readonly columns: Column[];

  constructor(
    private readonly tools: SandboxTools,
    private readonly before: TableData,
    private readonly after: TableData,
    ignored: readonly string[],
  ) {
    this.columns = after.columns.filter(({ name }) => findColumn(before.columns, name) && !ignored.includes(name));
  }

  /** `key` has some of `columns`. `limit` is the most rows in each sample. */
  async compare({ key, limit }: { key?: readonly Column[]; limit: number }): Promise<RowDifference> {
    if (this.columns.length === 0) return this.compareCounts(limit);
    const before = this.comparable(this.before);
    const after = this.comparable(this.after);
    const { added, removed } = await this.surplus(before, after);
    if (key) return this.compareByKey({ before, after, added, removed }, key, limit);
    const samples = {
      added: await this.sample(added, limit),
      removed: await this.sample(removed, limit),
      changed: NO_ROWS,
      repeated_keys: NO_ROWS,
    };
    return { ...NO_DIFFERENCE, rows_added: added.rows, rows_removed: removed.rows, samples };
  }

  /** With no column in common, as for a new table, only the number of rows can be compared. */
  private async compareCounts(limit: number): Promise<RowDifference> {
    const { before, after } = this;
    const added = before.rows === 0 ? await this.sample(after, limit) : NO_ROWS;
    return {
      ...NO_DIFFERENCE,
      rows_added: Math.max(after.rows - before.rows, 0),
      rows_removed: Math.max(before.rows - after.rows, 0),
      samples: { added, removed: NO_ROWS, changed: NO_ROWS, repeated_keys: NO_ROWS },
    };
  }

  /** The compared columns of one side. A column whose type has changed is compared as text, unless it is still a number. */
  private comparable(data: TableData): QueryData {
    const values = this.columns.map(({ name, type }) => {
      const earlier = required(findColumn(this.before.columns, name), 'a column on both sides').type;
      const own = required(findColumn(data.columns, name), 'a column on both sides').type;
      const isAlike = sameType(earlier, type) || (isNumeric(earlier) && isNumeric(type));
      const value = containsKind(own, 'map') ? `to_json(${quoted(name)})` : quoted(name);
      return `${isAlike ? value : `string(${value})`} AS ${quoted(name)}`;
    });
    return queryAsInput(queryOver(`SELECT ${values.join(', ')} FROM t`, { t: asInput(data) }));
  }

  /** The rows that each side has more often than the other. Doubles that differ only in their last digits are equal. */
  private async surplus(before: QueryData, after: QueryData): Promise<Record<'added' | 'removed', TableData>> {
    const except = 'SELECT * FROM a EXCEPT ALL SELECT * FROM b';
    const added = await this.store(except, { a: after, b: before });
    const removed = await this.store(except, { a: before, b: after });
    const { columns } = added;
    if (added.rows === 0 || removed.rows === 0 || !columns.some(({ type }) => isFloating(type)))
      return { added, removed };

    const values = columns.map(({ name }) => `a.whole.${quoted(name)} AS ${quoted(name)}`);
    const unpaired = `SELECT ${values.join(', ')} ${unpairedRowsSql(columns)} AND a.copy IS NOT NULL`;
    return {
      added: await this.store(unpaired, { a: asInput(added), b: asInput(removed) }),
      removed: await this.store(unpaired, { a: asInput(removed), b: asInput(added) }),
    };
  }

  /** An added and a removed row are one changed row if they have the same key, and no other row has it on either side. */
  private async compareByKey(
    { before, after, ...surplus }: Record<'before' | 'after', QueryData> & Record<'added' | 'removed', TableData>,
    key: readonly Column[],
    limit: number,
  ): Promise<RowDifference> {
    const keys = namesOf(key);
    const onKey = (a: string, b: string) =>
      key.map(({ name }) => `${a}.${quoted(name)} <=> ${b}.${quoted(name)}`).join(' AND ');
    const repeated = await this.store(
      `SELECT ${keys}, count_if(NOT _is_after) AS \`rows before\`, count_if(_is_after) AS \`rows after\`
       FROM (SELECT ${keys}, false AS _is_after FROM b UNION ALL SELECT ${keys}, true FROM a) GROUP BY ${keys}
       HAVING count_if(_is_after) > 1 OR count_if(NOT _is_after) > 1`,
      { a: after, b: before },
    );

    const others = surplus.added.columns.filter(({ name }) => !findColumn(key, name));
    const cells = others.map(({ name, type }, index) => {
      const [earlier, later] = [`b.${quoted(name)}`, `a.${quoted(name)}`];
      const isSame = isFloating(type) ? areCloseSql(earlier, later) : `${earlier} <=> ${later}`;
      return `, named_struct('differs', NOT (${isSame}), 'before', ${earlier}, 'after', ${later}) AS _cell${index}`;
    });
    const changed = await this.store(
      `SELECT ${key.map(({ name }) => `a.${quoted(name)}`).join(', ')}${cells.join('')}
       FROM a JOIN b ON ${onKey('a', 'b')} LEFT ANTI JOIN repeated ON ${onKey('a', 'repeated')}`,
      { a: asInput(surplus.added), b: asInput(surplus.removed), repeated: asInput(repeated) },
    );
    const withoutChanged = (rows: TableData) =>
      this.store(`SELECT t.* FROM t LEFT ANTI JOIN changed ON ${onKey('t', 'changed')}`, {
        t: asInput(rows),
        changed: asInput(changed),
      });
    const added = await withoutChanged(surplus.added);
    const removed = await withoutChanged(surplus.removed);
    return {
      rows_added: added.rows,
      rows_removed: removed.rows,
      key: key.map(({ name }) => name),
      rows_changed: changed.rows,
      cells_changed: await this.countCells(changed, others),
      repeated_keys: repeated.rows,
      samples: {
        added: await this.sample(added, limit),
        removed: await this.sample(removed, limit),
        changed: cellsOf(await this.sample(changed, limit), key.length, others),
        repeated_keys: await this.sample(repeated, limit),
      },
    };
  }

  private async countCells(changed: TableData, columns: readonly Column[]): Promise<Record<string, number>> {
    if (changed.rows === 0) return {};
    const { engine, options } = this.tools;
    const counts = columns.map((_, index) => `count_if(_cell${index}.differs)`);
    const { rows } = await engine.query(
      queryOver(`SELECT ${counts.join(', ')} FROM t`, { t: asInput(changed) }),
      1,
      options,
    );
    const entries = columns.map(({ name }, index) => [name, Number(rows[0]?.[index])] as const);
    return Object.fromEntries(entries.filter(([, count]) => count > 0));
  }

  private store(sql: string, tables: Record<string, InputData>): Promise<TableData> {
    return storeRows(this.tools, queryOver(sql, tables));
  }

  /** The first rows, in an order that is the same each time. */
  private async sample(data: TableData, limit: number): Promise<Rows> {
    if (data.rows === 0 || limit === 0) return NO_ROWS;
    const { engine, options } = this.tools;
    const order = comparableValues('t', data.columns).join(', ');
    const { columns, rows } = await engine.query(
      queryOver(`SELECT * FROM t ORDER BY ${order} LIMIT ${limit}`, { t: asInput(data) }),
      limit,
      options,
    );
    return { columns, rows };
  }
}

/** Turns changed rows into one line for each cell that differs: its key, its column, and its value before and after. */
function cellsOf(changed: Rows, keyWidth: number, columns: readonly Column[]): Rows {
  if (changed.rows.length === 0) return NO_ROWS;
  const rows = changed.rows.flatMap((row) =>
    columns.flatMap(({ name }, index) => {
      const cell = row[keyWidth + index] as Record<'differs' | 'before' | 'after', Cell>;
      return cell.differs ? [[...row.slice(0, keyWidth), name, cell.before, cell.after]] : [];
    }),
  );
  const added = [
    { name: 'column', type: 'string' },
    { name: 'before', type: 'variant' },
    { name: 'after', type: 'variant' },
  ];
  return { columns: [...changed.columns.slice(0, keyWidth), ...added], rows };
}
