import { type Place, sameName } from '@tidegate/core';
import { findColumn, INT, UNKNOWN } from '../data-type.js';
import { condition } from '../functions/conditional.functions.js';
import { invalidSql, unsupported } from '../sql.errors.js';
import type { Expression, ExpressionOf, Select, SelectItem, SortKey } from '../syntax/ast.js';
import { isQuery, someNode } from '../syntax/ast.rewriter.js';
import { literal } from '../syntax/literal.parser.js';
import type { ExpressionTranslator } from './expression.translator.js';
import { translateField } from './field.js';
import { isGenerator } from './function.registry.js';
import type { Rows } from './join.translator.js';
import { type Relation, TRACE } from './relation.js';
import type { SelectOutput } from './resolution.js';
import { keyList, type OrderKey, type SelectParts, writeSelect } from './select.writer.js';
import { withoutExceptions } from './star.exceptions.js';
import { findRole, findUngrouped, forbid, forbidAggregates, type Value } from './value.js';

export function refuseOverStream(at: Place, what: string): never {
  throw unsupported(
    at,
    `${what} over a stream`,
    'It would see only the new rows. Use a materialized view, without STREAM. For files, let it read a streaming table that loads them.',
  );
}

/** Translates one SELECT, whose FROM is already translated. */
export class SelectTranslator {
  private readonly outputs: SelectOutput[] = [];
  private open = false;
  private generators = 0;

  constructor(
    private readonly select: Select,
    private readonly from: Rows,
    private readonly expressions: ExpressionTranslator,
    /** Set for the second translation of a SELECT, whose `expressions` give each key of GROUP BY in its rewritten form. */
    private readonly isSecondPass = false,
  ) {}

  translate(orderBy: readonly SortKey[]): Relation {
    const { select, from, outputs } = this;
    const where = select.where && this.expressions.withGroupingKeys(undefined).filter(select.where, 'WHERE');
    for (const item of select.items) outputs.push(...this.item(item));
    if (outputs.length === 0 && !this.open) throw invalidSql(select.at, 'This SELECT has no columns left.');

    const keyValues = this.groupKeys() ?? [];
    const keys = new Set(keyValues.map(({ sql }) => sql));
    const sets = this.groupingSets();
    const grouped = this.withAliases((column) => !keys.has(column.sql));
    const having = select.having && forbid(grouped.translate(select.having), 'HAVING', 'window');
    const qualify = select.qualify && this.withAliases().translate(select.qualify);
    const order = orderBy.flatMap((key) => this.expandOrderByAll(key)).map((key) => this.orderKey(key));

    const selected = outputs.map(({ value }) => value);
    const sortedBy = order.map(({ value }) => value);
    const computed = [...selected, having, qualify, ...sortedBy].filter((value) => value !== undefined);
    const groupedAs = this.isSecondPass ? undefined : this.rewrittenKeys(keyValues, computed);
    if (groupedAs?.size) {
      return new SelectTranslator(select, from, this.expressions.withGroupingKeys(groupedAs), true).translate(orderBy);
    }
    const isGrouped = select.groupBy ? keys.size > 0 : having !== undefined;
    this.checkGrouping(computed, keys, isGrouped);
    if (this.generators > 0 && (qualify ?? findRole(computed, 'window'))) {
      throw unsupported(select.at, 'A generator beside a window function', 'Make the rows in a subquery.');
    }

    this.expressions.resolution?.selects.set(select, {
      outputs,
      keys: keyValues,
      isAggregated: isGrouped || findRole(computed, 'aggregate') !== undefined,
      hasGenerator: this.generators > 0,
      order,
    });

    const trace = from.streaming ? from.scope.trace : undefined;
    const parts: SelectParts = {
      distinct: select.distinct,
      values: trace ? [...selected, { sql: trace }] : selected,
      rowClauses: this.rowClauses(where, [...keys], sets, having),
      qualify: qualify && condition(qualify, 'QUALIFY'),
      order,
    };
    return {
      sql: writeSelect(parts, this.expressions.dialect),
      columns: outputs.map(({ name, value }) => this.columnOf(name, value)),
      hidden: trace ? [TRACE] : [],
      open: this.open,
      streaming: from.streaming,
      isSorted: order.length > 0 || (from.isSorted && !isGrouped && !select.distinct),
      inline: from.isInline && this.isRowByRow(computed) && order.length === 0 ? 'computed' : undefined,
    };
  }

  private columnOf(name: string, value: Value): Relation['columns'][number] {
    const column = { name, type: value.type, drift: value.drift };
    const tracker = this.expressions.resolution?.tracker;
    return tracker ? { ...column, origins: tracker.originsOf(value) } : column;
  }

  /** Whether each row of the result follows from one row of the FROM, and from nothing else. */
  private isRowByRow(computed: readonly Value[]): boolean {
    const { items, where, groupBy, having, distinct } = this.select;
    if (groupBy || having || distinct || this.generators > 0) return false;
    return !findRole(computed, 'aggregate') && !findRole(computed, 'window') && !someNode([items, where], isQuery);
  }

  /**
   * By the SQL of each key that must be rewritten, its new SQL. A map, for one, is grouped by its sorted entries, and beside
   * a window no key can be volatile. An engine knows a key by its text, so the whole SELECT is then translated again.
   */
  private rewrittenKeys(keys: readonly Value[], computed: readonly Value[]): Map<string, string> {
    const { dialect } = this.expressions;
    const hasWindow = findRole(computed, 'window') !== undefined;
    const forms = new Map<string, string>();
    for (const key of keys) {
      const normalized = dialect.groupingKey(key);
      const form = hasWindow ? dialect.nonVolatile(normalized) : normalized;
      if (form !== key.sql) forms.set(key.sql, form);
    }
    return forms;
  }

  /** The clauses from FROM to HAVING. */
  private rowClauses(
    where: string | undefined,
    keys: string[],
    sets: string[][] | undefined,
    having?: Value,
  ): string[] {
    const clauses: string[] = [];
    if (this.from.sql) clauses.push(`FROM ${this.from.sql}`);
    if (where) clauses.push(`WHERE ${where}`);
    const grouping = sets && this.expressions.dialect.groupingSets(keys, sets);
    if (grouping) clauses.push(grouping.clause);
    else if (keys.length > 0) clauses.push(`GROUP BY ${keyList(keys)}`);

    const tests: string[] = [];
    if (having) tests.push(condition(having, 'HAVING'));
    if (grouping) tests.push(...grouping.tests);
    if (tests.length > 0) clauses.push(`HAVING ${tests.join(' AND ')}`);
    return clauses;
  }

  /** A translator that knows the aliases so far. By default, a column wins over an alias of the same name. */
  private withAliases(winsOver: (column: Value) => boolean = () => false): ExpressionTranslator {
    return this.expressions.withAliases({ values: this.outputs, winsOver });
  }

  private groupingSets(): string[][] | undefined {
    const { groupBy } = this.select;
    if (groupBy === 'all') return undefined;
    return groupBy?.sets?.map((set) => set.map((key) => this.groupKey(key).sql));
  }

  private item(item: SelectItem): SelectOutput[] {
    if (item.kind === 'expression') {
      const { expression, alias, aliases } = item;
      if (expression.kind === 'call' && isGenerator(expression.name)) {
        return this.generated(expression, alias === undefined ? aliases : [alias]);
      }
      if (aliases) throw invalidSql(expression.at, 'Only a generator, such as explode, takes several names.');
      const value = this.withAliases().translate(item.expression);
      return [{ name: item.alias ?? value.label, value, expression }];
    }
    const { outputs, open } = this.star(item.qualifier, item.at);
    if (open) this.open = true;
    const kept = withoutExceptions(outputs, item, this.from.scope, this.expressions, open);
    return kept.map(({ name, value }) => ({ name, value: this.expressions.asGrouped(value) }));
  }

  private star(qualifier: string[], at: Place): { outputs: SelectOutput[]; open: boolean } {
    const found = this.from.scope.star(qualifier);
    if (found) {
      const outputs = found.columns.map(({ name, sql, type, drift }): SelectOutput => ({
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
        value: translateField(struct, name, at, this.expressions.dialect),
      })),
      open: false,
    };
  }

  private groupKeys(): Value[] | undefined {
    const { groupBy } = this.select;
    if (groupBy === 'all') {
      return this.outputs.map(({ value }) => value).filter((value) => !findRole([value], 'aggregate'));
    }
    return groupBy && [...groupBy.keys, ...(groupBy.sets?.flat() ?? [])].map((key) => this.groupKey(key));
  }

  private groupKey(key: Expression): Value {
    const value = this.outputs[this.ordinal(key)]?.value ?? this.withAliases().translate(key);
    if (this.expressions.dialect.isGenerated(value)) {
      throw unsupported(key.at, 'Grouping by a generator', 'Make the rows in a subquery.');
    }
    return forbidAggregates(value, 'GROUP BY');
  }

  private generated(call: ExpressionOf<'call'>, names: string[] | undefined): SelectOutput[] {
    this.generators++;
    if (this.generators > 1) throw unsupported(call.at, 'A second generator in one SELECT', 'Use LATERAL VIEW.');
    const values = this.withAliases().generate(call);
    if (!values && !names) this.open = true;
    if (values && names && names.length !== values.length) {
      throw invalidSql(call.at, `${call.name} gives ${values.length} columns here. Name them with AS (a, b).`);
    }
    const unknown: Value = { sql: 'NULL', type: UNKNOWN, label: '', at: call.at };
    const columnNames = names ?? values?.map(({ label }) => label) ?? [];
    return columnNames.map((name, index) => ({ name, value: values?.[index] ?? unknown }));
  }

  /** The index of the output that a number such as the 1 of `GROUP BY 1` stands for, or -1. */
  private ordinal(key: Expression): number {
    if (key.kind !== 'literal' || key.type.kind !== 'int' || this.open) return -1;
    const position = Number(key.text);
    if (position >= 1 && position <= this.outputs.length) return position - 1;
    throw invalidSql(key.at, `There is no column ${position}: the SELECT has ${this.outputs.length}.`);
  }

  /** `ORDER BY ALL` stands for a key for each output, unless an output is named `all`. */
  private expandOrderByAll(key: SortKey): SortKey[] {
    const { expression } = key;
    if (expression.kind !== 'column' || !sameName(expression.parts.join(), 'all') || findColumn(this.outputs, 'all')) {
      return [key];
    }
    return this.outputs.map((_, index) => ({ ...key, expression: literal(INT, String(index + 1), expression.at) }));
  }

  private orderKey(key: SortKey): OrderKey {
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
    const unselected = this.select.distinct ? findUngrouped([value], selected) : undefined;
    if (unselected) {
      throw invalidSql(unselected.at, `With DISTINCT, ${unselected.label} must be selected to sort by it.`);
    }
    return { key, value, position: output && String(index + 1) };
  }

  private checkGrouping(values: Value[], keys: ReadonlySet<string>, isGrouped: boolean): void {
    const { select, from } = this;
    const aggregate = findRole(values, 'aggregate');
    const window = findRole(values, 'window');
    if (from.streaming) {
      if (aggregate ?? isGrouped) refuseOverStream(aggregate?.at ?? select.at, 'An aggregate');
      if (window) refuseOverStream(window.at, 'A window');
      if (select.distinct) refuseOverStream(select.at, 'DISTINCT');
    }
    if ((!aggregate && !isGrouped) || from.scope.isOpen) return;
    const ungrouped = findUngrouped(values, keys);
    if (ungrouped) {
      throw invalidSql(ungrouped.at, `Add ${ungrouped.label} to GROUP BY, or put it in an aggregate such as max().`);
    }
  }
}
