import { type Action, positionalName, positionalNames, quoteText, type Relation, translateRule } from '@tidegate/sql';
import type { Batch } from '../engine.js';
import { NO_PARTITIONS, pathList } from './table.files.js';

const allOf = (tests: string[]) => `(${['true', ...tests].join(' AND ')})`;

/**
 * The SQL that judges a batch. The query and the rules are evaluated into `judged`, once for each row, and everything
 * else is taken from that. So counts and files agree even for a rule such as `rand() < 0.5`.
 */
export function judge({ expectations, waivers, streaming }: Batch, relation: Relation) {
  const rules = expectations.map((rule, index) => ({ ...rule, passed: `k${index}` }));
  const withAction = (action: Action) => rules.filter((rule) => rule.action === action);
  const namesBroken = (some: typeof rules) =>
    `list_filter([${some.map(({ name, passed }) => `CASE WHEN NOT ${passed} THEN ${quoteText(name)} END`).join(', ')}], lambda rule: rule IS NOT NULL)`;
  const breaksFailRule = `NOT ${allOf(withAction('fail').map(({ passed }) => passed))}`;

  // A row is known by its values, less those that would differ in the next batch although the row is the same.
  const steady = relation.columns.flatMap(({ drift }, index) =>
    drift === 'stamp' || (drift && streaming) ? [] : [positionalName(index)],
  );
  const fingerprint = `md5(CAST(json_array(${steady.join(', ')}) AS VARCHAR))`;

  // A waiver covers as many rows with one fingerprint as it was made for. A further copy is a new row.
  const covers = waivers.map(
    ({ rule }, index) =>
      `coalesce(NOT ${rules.find(({ name }) => name === rule)?.passed ?? 'true'} AND copy <= w${index}.copies, false)`,
  );
  const decides = waivers.map(({ rule }, index) =>
    allOf([
      covers[index] ?? '',
      ...covers.filter((_, earlier) => earlier < index && waivers[earlier]?.rule === rule).map((test) => `NOT ${test}`),
    ]),
  );
  const joins = waivers.map(
    (
      { rule, fingerprintsPath },
      index,
    ) => `LEFT JOIN (SELECT * FROM read_parquet(${pathList([fingerprintsPath])}, ${NO_PARTITIONS})
      WHERE rule = ${quoteText(rule)}) AS w${index} ON w${index}.fingerprint = e.print`,
  );
  const waived = waivers.map((waiver, index) => ({ ...waiver, decided: `d${index}` }));

  const tests = rules.map((rule) => `, ${translateRule(rule, relation, 'r')} AS ${rule.passed}`).join('');
  const evaluated = `SELECT r.*${tests} FROM (${relation.sql}) AS r(${positionalNames(relation.columns.length)})`;
  const steps =
    waivers.length === 0
      ? [`judged AS MATERIALIZED (${evaluated})`]
      : [
          `evaluated AS MATERIALIZED (${evaluated})`,
          `judged AS MATERIALIZED (SELECT e.*, ${decides.map((test, index) => `${test} AS d${index}`).join(', ')}
            FROM (SELECT *, row_number() OVER (PARTITION BY print) AS copy
              FROM (SELECT *, CASE WHEN ${breaksFailRule} THEN ${fingerprint} END AS print FROM evaluated)) AS e ${joins.join(' ')})`,
        ];

  const toQuarantine = waived.filter(({ rows }) => rows === 'quarantine').map(({ decided }) => `NOT ${decided}`);
  const dropTests = [...withAction('drop').map(({ passed }) => passed), ...toQuarantine];
  const excused = ({ name, passed }: (typeof rules)[number]) =>
    `(${[passed, ...waived.filter(({ rule }) => rule === name).map(({ decided }) => decided)].join(' OR ')})`;
  return {
    steps,
    canDrop: dropTests.length > 0,
    canFail: withAction('fail').length > 0,
    isDropped: `NOT ${allOf(dropTests)}`,
    isFatal: `NOT ${allOf(withAction('fail').map(excused))}`,
    failedRules: namesBroken(rules),
    violates: rules.map(({ passed }) => `NOT ${passed}`),
    isWaived: waived.map(({ decided }) => decided),
    fingerprints: `SELECT rule, fingerprint, count(*) AS copies FROM (
      SELECT unnest(${namesBroken(withAction('fail'))}) AS rule, ${fingerprint} AS fingerprint FROM judged WHERE ${breaksFailRule}) GROUP BY ALL`,
  };
}
