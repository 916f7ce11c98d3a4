import {
  type Expectation,
  findColumn,
  positionalName,
  positionalNames,
  type Relation,
  type SqlDialect,
  TRACE,
  translateRule,
} from '@tidegate/sql';
import type { Batch } from '../engine.js';
import { deliverySql, isDivided, testByDelivery } from './deliveries.js';
import { withoutErased } from './erased.rows.js';
import type { JudgingContext, Step } from './judging.context.js';
import { allOf, type JudgedRule, judgedRules, readsBatch } from './rule.columns.js';

/** Whether the rows have a trace. They are then judged together with a column `trace`. */
export const isTraced = ({ hidden }: Relation) => hidden?.includes(TRACE) ?? false;

interface TranslatedRule extends JudgedRule {
  /** The SQL of the keys of UNIQUE, or else of the rule's one test. */
  values: string[];
}

/**
 * The query that gives the batch's rows with a column for each rule, and the steps that it reads. The batch is stored
 * as the step `input`, with its rows numbered by `place`, only where a rule or a waiver looks beyond its own row.
 */
export function evaluateRules(
  batch: Batch,
  relation: Relation,
  context: JudgingContext,
): { steps: Step[]; sql: string } {
  const { dialect } = context;
  const existing = existingRows(batch, relation, context);
  const rules = judgedRules(batch.expectations).map((rule) => ({
    ...rule,
    values: translateForBatch(rule, batch, relation, existing, dialect),
  }));
  const plain = rules.filter(({ test }) => test.kind !== 'unique');
  const tests = plain.map(({ values, passed }) => `, ${values.join()} AS ${passed}`).join('');
  const names = positionalNames(relation.columns.length) + (isTraced(relation) ? ', trace' : '');
  const offered = withoutErased(batch, relation, names, dialect);
  const rows = `(${offered.sql}) AS r(${names})`;
  if (!needsWholeBatch(batch)) return { steps: offered.steps, sql: `SELECT r.*${tests} FROM ${rows}` };

  const trace = isTraced(relation) ? 'r.trace' : undefined;
  const delivery = isDivided(batch) ? `, ${deliverySql(batch, trace)} AS delivery` : '';
  const steps = [
    ...offered.steps,
    { name: 'input', sql: `SELECT r.*, ${dialect.rowPosition} AS place${delivery} FROM ${rows}` },
  ];
  let tested = `SELECT r.*${tests} FROM input AS r`;
  if (dialect.sortRunsInputTwice) {
    steps.push({ name: 'tested', sql: tested });
    tested = 'SELECT * FROM tested';
  }
  return { steps, sql: `SELECT * FROM (${addUniqueRules(tested, rules, batch, existing)}) ORDER BY place` };
}

function needsWholeBatch(batch: Batch): boolean {
  if (batch.waivers?.length || isDivided(batch)) return true;
  return batch.expectations.some((rule) => rule.test.kind === 'unique' || readsBatch(rule));
}

/** Translates a rule, with `stream` standing for the batch or, in a divided batch, for the row's own delivery. */
function translateForBatch(
  rule: Expectation,
  batch: Batch,
  relation: Relation,
  existing: string,
  dialect: SqlDialect,
): string[] {
  const translateOver = (rows: string, withExisting = batch.isComparedWithExisting) => {
    let stream = `SELECT ${positionalNames(relation.columns.length)} FROM ${rows}`;
    if (withExisting) stream += ` UNION ALL SELECT * FROM ${existing}`;
    return translateRule(rule, relation, 'r', dialect, stream);
  };
  if (!readsBatch(rule) || !isDivided(batch)) return translateOver('input');
  const testOver = (condition: string, withExisting: boolean) =>
    translateOver(`input WHERE ${condition}`, withExisting).join();
  return [testByDelivery(batch, rule, testOver)];
}

/**
 * Adds a column for each UNIQUE rule to a query that has those of the other rules. A row that another rule drops doesn't
 * take its key, so the result is the same however rows are split into batches.
 */
function addUniqueRules(
  query: string,
  rules: readonly TranslatedRule[],
  { waivers = [] }: Batch,
  existing: string,
): string {
  const drops = ({ name, action }: TranslatedRule) =>
    action === 'drop' && !waivers.some(({ rule, rows }) => rule === name && rows === 'accept');
  const unique = rules.filter(({ test }) => test.kind === 'unique');
  const dropping = rules.filter((rule) => rule.test.kind !== 'unique' && drops(rule));

  let sql = query;
  for (const rule of [...unique.filter(drops), ...unique.filter((each) => !drops(each))]) {
    const isKept = allOf(dropping.map(({ passed }) => `r.${passed}`));
    sql = addUniqueRule(sql, rule, isKept, existing);
    if (drops(rule)) dropping.push(rule);
  }
  return sql;
}

/** A row passes UNIQUE if neither an existing row nor an earlier kept row of the batch has its key. */
function addUniqueRule(query: string, rule: TranslatedRule, isKept: string, existing: string): string {
  const { values: keys, passed, test } = rule;
  const keyColumns = keys.map((key, index) => `${key} AS u${index}`).join(', ');
  const hasSameKey = (table: string) =>
    keys.map((key, index) => `${table}.u${index} IS NOT DISTINCT FROM ${key}`).join(' AND ');
  const takenKeys = `SELECT DISTINCT ${keyColumns}, true AS taken
    FROM ${existing} SEMI JOIN (SELECT ${keyColumns} FROM input AS r) AS fresh ON ${hasSameKey('fresh')}`;
  const firstPlace = `min(CASE WHEN ${isKept} THEN r.place END) OVER (PARTITION BY ${keys.join(', ')})`;

  const waysToPass = [`(old.taken IS NULL AND coalesce(r.place <= ${firstPlace}, true))`];
  if (test.kind === 'unique' && test.nullsAreDistinct) waysToPass.push(...keys.map((key) => `(${key}) IS NULL`));
  return `SELECT r.*, (${waysToPass.join(' OR ')}) AS ${passed}
    FROM (${query}) AS r LEFT JOIN (${takenKeys}) AS old ON ${hasSameKey('old')}`;
}

/** A FROM item for the rows that the table has already, with the batch's columns. */
function existingRows({ existing }: Batch, { columns }: Relation, context: JudgingContext): string {
  const stored = existing?.columns ?? [];
  const values = columns.map(({ name, type }) => {
    const column = findColumn(stored, name);
    return column ? positionalName(stored.indexOf(column)) : context.dialect.nullOf(type);
  });
  const from = context.existing ? `FROM (${context.existing}) AS t(${positionalNames(stored.length)})` : 'WHERE false';
  return `(SELECT ${values.join(', ')} ${from}) AS r(${positionalNames(columns.length)})`;
}
