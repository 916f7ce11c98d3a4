import { sameName, type Place } from '@tidegate/core';
import { findColumn, INT, UNKNOWN } from '../data-type.js';
import { condition } from '../functions/conditional.functions.js';
import { invalidSql, unsupported } from '../sql.errors.js';
import type { Expression, ExpressionOf, Select, SelectItem, SortKey } from '../syntax/ast.js';
import { literal } from '../syntax/literal.parser.js';
import { sortTerm } from './call.translator.js';
import { isSpark } from './dialect.js';
import { positionalName, positionalNames } from './duckdb.text.js';
import type { ExpressionTranslator } from './expression.translator.js';
import { field } from './field.js';
import { isGenerator } from './function.registry.js';
import type { Rows } from './join.translator.js';
import { ORIGIN, type Relation } from './scope.js';
import { findRole, findUngrouped, forbid, selectList, type Value } from './value.js';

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

const keyList = (keys: readonly string[]) =>
  keys.map((sql) => (sql === 'NULL' ? 'CAST(NULL AS INTEGER)' : sql)).join(', ');

/** Translates one SELECT, whose FROM is already translated. */
export class SelectTranslator {
  private readonly outputs: Output[] = [];
  private open = false;
  private generators = 0;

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
    const sets =
      typeof select.groupBy === 'object'
        ? select.groupBy.sets?.map((set) => `(${keyList(set.map((key) => this.groupKey(key).sql))})`)
        : undefined;
    const grouped = this.withAliases((column) => !keySql.has(column.sql));
    const having = select.having && forbid(grouped.translate(select.having), 'HAVING', 'window');
    const qualify = select.qualify && this.withAliases(() => false).translate(select.qualify);
    const order = orderBy.flatMap((key) => this.allOrOne(key)).map((key) => this.sortKey(key));
    const values = [...outputs.map(({ value }) => value), having, qualify, ...order.map(({ value }) => value)].filter(
      (value) => value !== undefined,
    );
    this.checkGrouping(values, keySql, Boolean(keys?.length ?? having));

    if (this.generators > 0 && (qualify ?? values.some((value) => findRole(value, 'window')))) {
      throw unsupported(select.at, 'A generator beside a window function', 'Make the rows in a subquery.');
    }
    const origin = from.scope.origin;
    // Over no rows, Spark gives no total of totals.
    const tests = [having && condition(having, 'HAVING'), sets && 'count(*) > 0'].filter(Boolean);
    const selected = [...outputs.map(({ value }) => value), ...(origin ? [{ sql: origin }] : [])];
    const start = select.distinct ? 'SELECT DISTINCT' : 'SELECT';
    const rows = [
      from.sql && `FROM ${from.sql}`,
      where && `WHERE ${where}`,
      sets ? `GROUP BY GROUPING SETS (${sets.join(', ')})` : keySql.size > 0 && `GROUP BY ${keyList([...keySql])}`,
      tests.length > 0 && `HAVING ${tests.join(' AND ')}`,
    ];
    const test = qualify && condition(qualify, 'QUALIFY');
    const sorted = (sqlOf: (value: Value, index: number) => string) =>
      order.length > 0 &&
      `ORDER BY ${order.map(({ key, value, position }, index) => sortTerm(key, value, this.expressions.dialect, position ?? sqlOf(value, index))).join(', ')}`;
    // Spark has no QUALIFY, so there the test and the sort keys are further columns of a subquery.
    const clauses =
      test && isSpark(this.expressions.dialect)
        ? [
            `${start} ${positionalNames(selected.length)} FROM (SELECT ${selectList([...selected, { sql: test }, ...order.map(({ value }) => value)])}`,
            ...rows,
            `) WHERE ${positionalName(selected.length)}`,
            sorted((_, index) => positionalName(selected.length + 1 + index)),
          ]
        : [start, selectList(selected), ...rows, test && `QUALIFY ${test}`, sorted(({ sql }) => sql)];
    const columns = outputs.map(({ name, value }) => ({ name, type: value.type, drift: value.drift }));
    return {
      sql: clauses.filter(Boolean).join(' '),
      columns,
      hidden: origin ? [ORIGIN] : [],
      open: this.open,
      streaming: from.streaming,
    };
  }

  private withAliases(winsOver: (column: Value) => boolean): ExpressionTranslator {
    return this.expressions.using({ values: this.outputs, winsOver });
  }

  private item(item: SelectItem): Output[] {
    if (item.kind === 'expression') {
      const { expression, alias, aliases } = item;
      if (expression.kind === 'call' && isGenerator(expression.name))
        return this.generated(expression, alias === undefined ? aliases : [alias]);
      if (aliases) throw invalidSql(expression.at, 'Only a generator, such as explode, takes several names.');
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
    return {
      outputs: struct.type.fields.map(({ name }) => ({
        name,
        value: field(struct, name, at, this.expressions.dialect),
      })),
      open: false,
    };
  }

  private groupKeys(): Value[] | undefined {
    const { groupBy } = this.select;
    if (groupBy === 'all')
      return this.outputs.map(({ value }) => value).filter((value) => !findRole(value, 'aggregate'));
    return groupBy && [...groupBy.keys, ...(groupBy.sets?.flat() ?? [])].map((key) => this.groupKey(key));
  }

  private groupKey(key: Expression): Value {
    const value = this.outputs[this.ordinal(key)]?.value ?? this.withAliases(() => false).translate(key);
    if (value.generated ?? value.sql.includes('unnest('))
      throw unsupported(key.at, 'Grouping by a generator', 'Make the rows in a subquery.');
    return forbid(value, 'GROUP BY', 'aggregate', 'window');
  }

  private generated(call: ExpressionOf<'call'>, names: string[] | undefined): Output[] {
    if (++this.generators > 1) throw unsupported(call.at, 'A second generator in one SELECT', 'Use LATERAL VIEW.');
    const values = this.withAliases(() => false).generate(call);
    this.open ||= !values && !names;
    if (values && names && names.length !== values.length)
      throw invalidSql(call.at, `${call.name} gives ${values.length} columns here. Name them with AS (a, b).`);
    const unknown: Value = { sql: 'NULL', type: UNKNOWN, label: '', at: call.at };
    return (names ?? values?.map(({ label }) => label) ?? []).map((name, index) => ({
      name,
      value: values?.[index] ?? unknown,
    }));
  }

  /** The index of the output that a number such as the 1 of `GROUP BY 1` stands for, or -1. */
  private ordinal(key: Expression): number {
    if (key.kind !== 'literal' || key.type.kind !== 'int' || this.open) return -1;
    const position = Number(key.text);
    if (position >= 1 && position <= this.outputs.length) return position - 1;
    throw invalidSql(key.at, `There is no column ${position}: the SELECT has ${this.outputs.length}.`);
  }

  private allOrOne(key: SortKey): SortKey[] {
    const { expression } = key;
    if (expression.kind !== 'column' || !sameName(expression.parts.join(), 'all') || findColumn(this.outputs, 'all'))
      return [key];
    return this.outputs.map((_, index) => ({ ...key, expression: literal(INT, String(index + 1), expression.at) }));
  }

  /** `position` is for a key that is selected. */
  private sortKey(key: SortKey): { key: SortKey; value: Value; position: string | undefined } {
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
    return { key, value, position: output && String(index + 1) };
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
