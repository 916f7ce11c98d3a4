import { canFail, positionalName, type Relation } from '@tidegate/sql';
import type { Batch } from '../engine.js';
import { isAmongDeliveries } from './deliveries.js';
import { fingerprintOf } from './fingerprint.js';
import type { Phrasebook, Step } from './phrasebook.js';
import { allOf, evaluateRules, passedColumn } from './rule.evaluator.js';

/**
 * The SQL that judges a batch. The query and the rules are evaluated into `judged`, once for each row, and everything
 * else is taken from that. So counts and files agree even for a rule such as `rand() < 0.5`.
 */
export function judge(batch: Batch, relation: Relation, phrases: Phrasebook) {
  const { expectations, waivers, streaming } = batch;
  const rules = expectations.map((rule, index) => ({ ...rule, passed: passedColumn(index) }));
  const strict = rules.filter(canFail);
  const namesBroken = (some: typeof rules) =>
    phrases.present(some.map(({ name, passed }) => `CASE WHEN NOT ${passed} THEN ${phrases.text(name)} END`));
  const breaksStrictRule = `NOT ${allOf(strict.map(({ passed }) => passed))}`;

  // A row is known by its values, less those that would differ in the next batch although the row is the same.
  const steady = relation.columns.flatMap(({ drift, type }, index) =>
    drift === 'stamp' || (drift && streaming) ? [] : [{ sql: positionalName(index), type }],
  );
  const fingerprint = fingerprintOf(steady, phrases);

  // A waiver covers as many rows with one fingerprint as it was made for. A further copy is a new row.
  const passedOf = (rule: string) => rules.find(({ name }) => name === rule)?.passed ?? 'true';
  const covers = waivers.map(
    ({ rule, deliveries }, index) =>
      `coalesce(NOT ${passedOf(rule)} AND copy${index} <= w${index}.copies AND ${isAmongDeliveries(batch, deliveries)}, false)`,
  );
  const copies = waivers.map(
    ({ rule }, index) => `row_number() OVER (PARTITION BY print, ${passedOf(rule)} ORDER BY place) AS copy${index}`,
  );
  const decides = waivers.map(({ rule }, index) =>
    allOf([
      covers[index] ?? '',
      ...covers.filter((_, earlier) => earlier < index && waivers[earlier]?.rule === rule).map((test) => `NOT ${test}`),
    ]),
  );
  const joins = waivers.map(
    ({ rule, fingerprintsPath }, index) =>
      `LEFT JOIN (SELECT * FROM ${phrases.fingerprintsIn(fingerprintsPath)} WHERE rule = ${phrases.text(rule)})
       AS w${index} ON w${index}.fingerprint = e.print`,
  );
  const waived = waivers.map((waiver, index) => ({ ...waiver, decided: `d${index}` }));

  const evaluated = evaluateRules(batch, relation, phrases);
  const steps: Step[] = [...evaluated.steps, { name: waivers.length > 0 ? 'evaluated' : 'judged', sql: evaluated.sql }];
  if (waivers.length > 0) {
    const sql = `SELECT e.*, ${decides.map((test, index) => `${test} AS d${index}`).join(', ')}
      FROM (SELECT *, ${copies.join(', ')} FROM (SELECT *, CASE WHEN ${breaksStrictRule} THEN ${fingerprint} END AS print FROM evaluated)) AS e
      ${joins.join(' ')} ORDER BY e.place`;
    steps.push({ name: 'judged', sql });
  }

  const excused = ({ name, passed }: (typeof rules)[number]) =>
    `(${[passed, ...waived.filter(({ rule }) => rule === name).map(({ decided }) => decided)].join(' OR ')})`;
  const toQuarantine = waived.filter(({ rows }) => rows === 'quarantine').map(({ decided }) => `NOT ${decided}`);
  const dropTests = [...rules.filter(({ action }) => action === 'drop').map(excused), ...toQuarantine];
  const isDropped = `NOT ${allOf(dropTests)}`;
  const isFatal = `NOT ${allOf(rules.filter(({ action }) => action === 'fail').map(excused))}`;
  return {
    steps,
    canDrop: dropTests.length > 0,
    strictRules: strict.length,
    isDropped,
    isKept: `NOT (${isDropped} OR ${isFatal})`,
    /** A rule on the whole batch is broken by no row in particular. */
    isOffending: `NOT ${allOf(strict.filter(({ test }) => test.kind !== 'batch').map(excused))}`,
    breaksStrictRule,
    failedRules: namesBroken(rules),
    violates: rules.map(({ passed }) => `NOT ${passed}`),
    isWaived: waived.map(({ decided }) => decided),
    fingerprints: `SELECT rule, fingerprint, count(*) AS copies FROM (
      SELECT ${phrases.unnest}(${namesBroken(strict)}) AS rule, ${fingerprint} AS fingerprint FROM judged WHERE ${breaksStrictRule}) GROUP BY ALL`,
  };
}
