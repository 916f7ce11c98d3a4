import { type Column, isFloating, isNested } from '@tidegate/sql';
import { namesOf, quoted } from './data.query.js';

/** A sum of doubles depends on the order of its rows, and so can differ by this share between two right answers. */
export const DOUBLE_TOLERANCE = 1e-9;

/** SQL for whether two doubles are equal, but for the last digits. */
export function areCloseSql(a: string, b: string): string {
  return `(${a} <=> ${b} OR (abs(${a} - ${b}) <= ${DOUBLE_TOLERANCE} * greatest(1, least(abs(${a}), abs(${b})))) IS TRUE)`;
}

/**
 * The FROM and WHERE of a query for the rows that only the table `a` has, or only `b`. Each side has its row in the struct
 * `whole`, and a `copy` that is NULL where it has none. Rows that are alike but for their doubles are paired in the order of
 * those, and a pair whose doubles are too far apart counts on both sides.
 */
export function unpairedRowsSql(columns: readonly Column[]): string {
  const exact = columns
    .filter(({ type }) => !isFloating(type))
    .map(({ name, type }) => (isNested(type) ? `to_json(${quoted(name)})` : quoted(name)));
  const doubles = columns.filter(({ type }) => isFloating(type)).map(({ name }) => quoted(name));
  const exactNames = exact.map((_, index) => `exact${index}`);
  const doubleNames = doubles.map((_, index) => `double${index}`);
  // Rows are first sorted by rounded values, so that a last digit doesn't order two rows that a later double tells apart.
  const roundedNames = doubles.map((_, index) => `rounded${index}`);
  const values = [
    '0 AS constant',
    `struct(${namesOf(columns)}) AS whole`,
    ...exact.map((sql, index) => `${sql} AS exact${index}`),
    ...doubles.map((sql, index) => `${sql} AS double${index}, try_cast(${sql} AS FLOAT) AS rounded${index}`),
  ];
  const window = `PARTITION BY ${['constant', ...exactNames].join(', ')} ORDER BY ${['constant', ...roundedNames, ...doubleNames].join(', ')}`;
  const numbered = (table: string) =>
    `(SELECT *, row_number() OVER (${window}) AS copy FROM (SELECT ${values.join(', ')} FROM ${table}))`;
  const isPair = [...exactNames, 'copy'].map((name) => `a.${name} <=> b.${name}`).join(' AND ');
  const areClose = doubleNames.map((name) => areCloseSql(`a.${name}`, `b.${name}`));
  return `FROM ${numbered('a')} a FULL JOIN ${numbered('b')} b ON ${isPair}
    WHERE NOT (${['a.copy <=> b.copy', ...areClose].join(' AND ')})`;
}
