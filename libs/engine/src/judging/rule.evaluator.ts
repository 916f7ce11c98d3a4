import {
  findColumn,
  isSpark,
  ORIGIN,
  positionalName,
  positionalNames,
  translateRule,
  type Relation,
} from '@tidegate/sql';
import type { Batch } from '../engine.js';
import { deliverySql, isDivided, testByDelivery } from './deliveries.js';
import type { Phrasebook, Step } from './phrasebook.js';

export const allOf = (tests: string[]) => `(${['true', ...tests].join(' AND ')})`;

/** Its rows are then judged together with a column `origin`. */
export const isTraced = ({ hidden }: Relation) => hidden?.includes(ORIGIN) ?? false;

/** The column that says whether a row has passed the rule at this index. */
export const passedColumn = (index: number) => `k${index}`;

/**
 * The SQL that gives the batch's rows with a column for each rule. The batch is held whole, and its rows numbered
 * by `place`, only where a rule or a waiver looks beyond its own row.
 */
export function evaluateRules(batch: Batch, relation: Relation, phrases: Phrasebook): { steps: Step[]; sql: string } {
  const others = batch.isComparedWithExisting
    ? ` UNION ALL SELECT * FROM ${existingRows(batch, relation, phrases)}`
    : '';
  const valuesOf = (rule: Batch['expectations'][number]): string[] => {
    const translate = (streamRows: string) => {
      const stream = `SELECT ${positionalNames(relation.columns.length)} FROM ${streamRows}${others}`;
      return translateRule(rule, relation, 'r', phrases.dialect, stream);
    };
    const readsBatch = 'readsBatch' in rule.test && rule.test.readsBatch;
    if (!readsBatch || !isDivided(batch)) return translate('input');
    return [testByDelivery(batch, rule.name, (condition) => translate(`input WHERE ${condition}`).join())];
  };
  const rules = batch.expectations.map((rule, index) => ({
    ...rule,
    passed: passedColumn(index),
    values: valuesOf(rule),
  }));
  const plain = rules.filter(({ test }) => test.kind !== 'unique');
  const tests = plain.map(({ values, passed }) => `, ${values.join()} AS ${passed}`).join('');
  const rows = `(${relation.sql}) AS r(${positionalNames(relation.columns.length)}${isTraced(relation) ? ', origin' : ''})`;
  if (
    batch.waivers.length === 0 &&
    !isDivided(batch) &&
    rules.every(({ test }) => test.kind === 'at_least' || (test.kind === 'row' && !test.readsBatch))
  ) {
    return { steps: [], sql: `SELECT r.*${tests} FROM ${rows}` };
  }

  const origin = isTraced(relation) ? 'r.origin' : undefined;
  const delivery = isDivided(batch) ? `, ${deliverySql(batch, origin)} AS delivery` : '';
  const steps = [{ name: 'input', sql: `SELECT r.*, ${phrases.place} AS place${delivery} FROM ${rows}` }];
  let sql = `SELECT r.*${tests} FROM input AS r`;
  // A row that another rule drops doesn't take its key, so the result is the same however rows are split into batches.
  const drops = ({ name, action }: (typeof rules)[number]) =>
    action === 'drop' && !batch.waivers.some((waiver) => waiver.rule === name && waiver.rows === 'accept');
  const stays = plain.filter(drops).map(({ passed }) => `r.${passed}`);
  const unique = rules.filter(({ test }) => test.kind === 'unique');
  // A sort makes Spark run its query twice, once to sample it.
  if (isSpark(phrases.dialect)) [steps[1], sql] = [{ name: 'tested', sql }, 'SELECT * FROM tested'];
  for (const rule of [...unique.filter(drops), ...unique.filter((each) => !drops(each))]) {
    const { values: keys, passed, test } = rule;
    const same = (table: string) =>
      keys.map((key, index) => `${table}.u${index} IS NOT DISTINCT FROM ${key}`).join(' AND ');
    const keysOf = (from: string) =>
      `SELECT ${keys.map((key, index) => `${key} AS u${index}`).join(', ')} FROM ${from}`;
    const taken = `SELECT DISTINCT ${keys.map((key, index) => `${key} AS u${index}`).join(', ')}, true AS taken
      FROM ${existingRows(batch, relation, phrases)} SEMI JOIN (${keysOf('input AS r')}) AS fresh ON ${same('fresh')}`;
    const first = `min(CASE WHEN ${allOf(stays)} THEN r.place END) OVER (PARTITION BY ${keys.join(', ')})`;
    const isFirst = `(old.taken IS NULL AND coalesce(r.place <= ${first}, true))`;
    const lacksKey = test.kind === 'unique' && test.nullsAreDistinct ? keys.map((key) => `(${key}) IS NULL`) : [];
    sql = `SELECT r.*, (${[isFirst, ...lacksKey].join(' OR ')}) AS ${passed}
      FROM (${sql}) AS r LEFT JOIN (${taken}) AS old ON ${same('old')}`;
    if (drops(rule)) stays.push(`r.${passed}`);
  }
  return { steps, sql: `SELECT * FROM (${sql}) ORDER BY place` };
}

/** The rows that the table has already, with the batch's columns. */
function existingRows({ existing }: Batch, { columns }: Relation, phrases: Phrasebook): string {
  const stored = existing?.columns ?? [];
  const values = columns.map(({ name, type }) => {
    const column = findColumn(stored, name);
    return column ? positionalName(stored.indexOf(column)) : phrases.nullOf(type);
  });
  const from = phrases.existing ? `FROM (${phrases.existing}) AS t(${positionalNames(stored.length)})` : 'WHERE false';
  return `(SELECT ${values.join(', ')} ${from}) AS r(${positionalNames(columns.length)})`;
}
