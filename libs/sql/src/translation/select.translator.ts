import { type Place, sameName } from '@tidegate/core';
import { findColumn } from '../data-type.js';
import { condition } from '../functions/conditional.functions.js';
import { invalidSql, unsupported } from '../sql.errors.js';
import type { Expression, Select, SelectItem, SortKey } from '../syntax/ast.js';
import { positionalName } from './duckdb.text.js';
import { type ExpressionTranslator, field, forbid, sortDirection } from './expression.translator.js';
import type { Rows } from './join.translator.js';
import type { Relation } from './scope.js';
import { findRole, findUngrouped, type Value } from './value.js';

interface Output {
  name: string;
  value: Value;
}

export function refuseOverStream(at: Place, what: string): never {
  throw unsupported(
    at,
    `${what} over a stream`,
    'It would see only the new rows. Use a materialized view, without STREAM.',
  );
}

/** Translates one SELECT, whose FROM is already translated. */
export class SelectTranslator {
  private readonly outputs: Output[] = [];
  private open = false;

  constructor(
    private readonly select: Select,
    private readonly from: Rows,
    private readonly expressions: ExpressionTranslator,
  ) {}

  translate(orderBy: readonly SortKey[]): Relation {
    const { select, from, outputs } = this;
    const where = select.where && this.expressions.filter(select.where, 'WHERE');
    for (const item of select.items) outputs.push(...this.item(item));
    if (outputs.length === 0 && !this.open) throw invalidSql(select.at, 'This SELECT has no columns left.');

    const keys = this.groupKeys();
    const keySql = new Set(keys?.map(({ sql }) => sql));
    const grouped = this.withAliases((column) => !keySql.has(column.sql));
    const having = select.having && forbid(grouped.translate(select.having), 'HAVING', 'window');
    const qualify = select.qualify && this.withAliases(() => false).translate(select.qualify);
    const order = orderBy.map((key) => this.sortKey(key));
    const values = [...outputs.map(({ value }) => value), having, qualify, ...order.map(({ value }) => value)].filter(
      (value) => value !== undefined,
    );
    this.checkGrouping(values, keySql, Boolean(keys?.length ?? having));

    const clauses = [
      select.distinct ? 'SELECT DISTINCT' : 'SELECT',
      outputs.map(({ value }, index) => `${value.sql} AS ${positionalName(index)}`).join(', '),
      from.sql && `FROM ${from.sql}`,
      where && `WHERE ${where}`,
      keySql.size > 0 &&
        `GROUP BY ${[...keySql].map((sql) => (sql === 'NULL' ? 'CAST(NULL AS INTEGER)' : sql)).join(', ')}`,
      having && `HAVING ${condition(having, 'HAVING')}`,
      qualify && `QUALIFY ${condition(qualify, 'QUALIFY')}`,
      order.length > 0 && `ORDER BY ${order.map(({ sql }) => sql).join(', ')}`,
    ];
    const columns = outputs.map(({ name, value }) => ({ name, type: value.type, drift: value.drift }));
    return { sql: clauses.filter(Boolean).join(' '), columns, open: this.open, streaming: from.streaming };
  }

  private withAliases(winsOver: (column: Value) => boolean): ExpressionTranslator {
    return this.expressions.using({ values: this.outputs, winsOver });
  }

  private item(item: SelectItem): Output[] {
    if (item.kind === 'expression') {
      const value = this.withAliases(() => false).translate(item.expression);
      return [{ name: item.alias ?? value.label, value }];
    }
    const { qualifier, except, at } = item;
    const { outputs, open } = this.star(qualifier, at);
    const missing = except.find((name) => !findColumn(outputs, name));
    if (missing !== undefined && !open) throw this.from.scope.unknownColumn([missing], at);
    this.open ||= open;
    return outputs.filter(({ name }) => !except.some((left) => sameName(left, name)));
  }

  private star(qualifier: string[], at: Place): { outputs: Output[]; open: boolean } {
    const found = this.from.scope.star(qualifier);
    if (found) {
      const outputs = found.columns.map(({ name, sql, type, drift }): Output => ({
        name,
        value: { sql, type, drift, label: name, role: 'column', at },
      }));
      return { outputs, open: found.open };
    }
    if (qualifier.length === 0) throw invalidSql(at, 'SELECT * needs a FROM.');
    const struct = this.expressions.translate({ kind: 'column', parts: qualifier, at });
    if (struct.type.kind === 'unknown') return { outputs: [], open: true };
    if (struct.type.kind !== 'struct') throw invalidSql(at, `${struct.label} is neither a table nor a struct.`);
    return { outputs: struct.type.fields.map(({ name }) => ({ name, value: field(struct, name, at) })), open: false };
  }

  private groupKeys(): Value[] | undefined {
    const { groupBy } = this.select;
    if (groupBy === 'all')
      return this.outputs.map(({ value }) => value).filter((value) => !findRole(value, 'aggregate'));
    return groupBy?.map((key) => {
      const value = this.outputs[this.ordinal(key)]?.value ?? this.withAliases(() => false).translate(key);
      return forbid(value, 'GROUP BY', 'aggregate', 'window');
    });
  }

  /** The index of the output that a number such as the 1 of `GROUP BY 1` stands for, or -1. */
  private ordinal(key: Expression): number {
    if (key.kind !== 'literal' || key.type.kind !== 'int' || this.open) return -1;
    const position = Number(key.text);
    if (position >= 1 && position <= this.outputs.length) return position - 1;
    throw invalidSql(key.at, `There is no column ${position}: the SELECT has ${this.outputs.length}.`);
  }

  private sortKey(key: SortKey): { sql: string; value: Value } {
    const { expression } = key;
    const bareName =
      expression.kind === 'column' && expression.parts.length === 1 ? expression.parts.join() : undefined;
    const index =
      bareName === undefined
        ? this.ordinal(expression)
        : this.outputs.findIndex(({ name }) => sameName(name, bareName));
    const output = this.outputs[index]?.value;
    const value = output ?? this.withAliases(() => true).translate(expression);
    const selected = new Set(this.outputs.map((each) => each.value.sql));
    const unselected = this.select.distinct && findUngrouped(value, selected);
    if (unselected)
      throw invalidSql(unselected.at, `With DISTINCT, ${unselected.label} must be selected to sort by it.`);
    return { value, sql: `${output ? index + 1 : value.sql} ${sortDirection(key, value)}` };
  }

  private checkGrouping(values: Value[], keys: ReadonlySet<string>, isGrouped: boolean): void {
    const { select, from } = this;
    const first = (role: Value['role']) => values.map((value) => findRole(value, role)).find(Boolean);
    const [aggregate, window] = [first('aggregate'), first('window')];
    if (from.streaming) {
      if (aggregate ?? isGrouped) refuseOverStream(aggregate?.at ?? select.at, 'An aggregate');
      if (window) refuseOverStream(window.at, 'A window');
      if (select.distinct) refuseOverStream(select.at, 'DISTINCT');
    }
    if ((!aggregate && !isGrouped) || from.scope.open.length > 0) return;
    const loose = values.map((value) => findUngrouped(value, keys)).find(Boolean);
    if (loose) throw invalidSql(loose.at, `Add ${loose.label} to GROUP BY, or put it in an aggregate such as max().`);
  }
}
