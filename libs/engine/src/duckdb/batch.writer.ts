import type { DuckDBValue } from '@duckdb/node-api';
import { type Input, QUARANTINE_COLUMNS } from '@tidegate/definitions';
import type { DataFile } from '@tidegate/lake';
import {
  type Action,
  type Column,
  isNested,
  positionalName,
  positionalNames,
  quoteName,
  quoteText,
  type Relation,
  translateRule,
  typed,
} from '@tidegate/sql';
import { z } from 'zod';
import type { Batch, BatchResult } from '../engine.js';
import { itemsOf, toRows } from './cell.converter.js';
import type { Session } from './duckdb.session.js';
import { toStored } from './table.files.js';

const SAMPLE_ROWS = 100;
const FAILED_RULES = QUARANTINE_COLUMNS.slice(0, 1);

type Rescued = BatchResult['rescued'];

/**
 * Runs a batch as one statement. The query and the rules are evaluated into `judged`, once for each row, and the counts,
 * the sample and both files are taken from that. So they agree even for a rule such as `rand() < 0.5`.
 */
export async function writeBatch(
  session: Session,
  batch: Batch,
  relation: Relation,
  withSample: boolean,
): Promise<Omit<BatchResult, 'rescued'> & { rescued: Rescued | undefined }> {
  const rules = batch.expectations.map((rule, index) => ({ ...rule, passed: `k${index}` }));
  const passesAll = (...actions: Action[]) =>
    ['true', ...rules.filter(({ action }) => actions.includes(action)).map(({ passed }) => passed)].join(' AND ');
  const brokenNames = rules.map(({ name, passed }) => `CASE WHEN NOT ${passed} THEN ${quoteText(name)} END`);
  const failedRules = `list_filter([${brokenNames.join(', ')}], lambda rule: rule IS NOT NULL)`;
  const has = (action: Action) => rules.some((rule) => rule.action === action);
  const outputOf = (name: string) => {
    const index = relation.columns.findIndex((column) => column.name.toLowerCase() === name.toLowerCase());
    return index < 0 ? undefined : positionalName(index);
  };
  const copy = (columns: Column[], values: string[], where: string, path: string) => {
    const list = columns.map(
      ({ name, type }, index) => `${toStored(values[index] ?? 'NULL', type)} AS ${quoteName(name)}`,
    );
    return `(COPY (SELECT ${list.join(', ')} FROM judged WHERE ${where}) TO ${quoteText(path)}
      (FORMAT parquet, RETURN_STATS, WRITE_EMPTY_FILE false, USE_TMP_FILE false))`;
  };

  const all = positionalNames(relation.columns.length);
  const tests = rules.map((rule) => `, ${translateRule(rule, relation, 'r')} AS ${rule.passed}`).join('');
  const values = batch.columns.map(({ name, type }) => outputOf(name) ?? typed('NULL', type));
  const steps = [
    `judged AS MATERIALIZED (SELECT r.*${tests} FROM (${relation.sql}) AS r(${all}))`,
    `kept AS ${copy(batch.columns, values, passesAll('drop', 'fail'), batch.dataPath)}`,
  ];
  const quarantinePath = has('drop') ? batch.quarantinePath : undefined;
  if (quarantinePath) {
    const extra = [failedRules, "'open'", 'uuid()', quoteText(batch.runId), 'current_timestamp'];
    steps.push(
      `dropped AS ${copy([...batch.columns, ...QUARANTINE_COLUMNS], [...values, ...extra], `NOT (${passesAll('drop')})`, quarantinePath)}`,
    );
  }

  // The sample takes turns between the sets of broken rules, so that a rare one isn't crowded out.
  const sample = `(SELECT list(row(${all}, broken) ORDER BY turn, broken) FROM (
    SELECT *, row_number() OVER (PARTITION BY broken) AS turn
    FROM (SELECT *, ${failedRules} AS broken FROM judged WHERE NOT (${passesAll('fail')}))
    ORDER BY turn, broken LIMIT ${SAMPLE_ROWS}))`;
  const rescuedColumn = outputOf(rescuingInputs(batch)[0]?.name ?? '');
  const results = [
    'count(*)',
    `count(*) FILTER (WHERE NOT (${passesAll('drop')}))`,
    rescuedColumn ? `count(${rescuedColumn}), CAST(any_value(${rescuedColumn}) AS VARCHAR)` : 'NULL, NULL',
    has('fail') && withSample ? sample : 'NULL',
    statsOf('kept'),
    quarantinePath ? statsOf('dropped') : 'NULL',
    ...rules.map(({ passed }) => `count(*) FILTER (WHERE NOT ${passed})`),
  ];
  const [rowsIn, rowsDropped, rescuedRows, example, offending, data, quarantine, ...violations] =
    await session.firstRow(`WITH ${steps.join(', ')} SELECT ${results.join(', ')} FROM judged`);
  return {
    rowsIn: Number(rowsIn),
    rowsDropped: Number(rowsDropped),
    violations: violations.map(Number),
    offending: toRows([...relation.columns, ...FAILED_RULES], itemsOf(offending).map(itemsOf)),
    rescued: rescuedColumn ? toRescued(rescuedRows, example) : undefined,
    data: toFiles(data, batch.columns),
    quarantine: toFiles(quarantine, []),
  };
}

/** Where the query leaves the rescued data out, the files are read again, so that a misfit never goes unreported. */
export async function countRescued(
  session: Session,
  batch: Batch,
  inputSql: ReadonlyMap<Input, string>,
): Promise<Rescued> {
  const selects = rescuingInputs(batch).map(
    ({ input, index }) =>
      `SELECT ${positionalName(index)} AS data FROM (${inputSql.get(input) ?? ''}) AS r(${positionalNames(index + 1)})`,
  );
  if (selects.length === 0) return { rows: 0, example: null };
  const [rows, example] = await session.firstRow(
    `SELECT count(data), any_value(data) FROM (${selects.join(' UNION ALL ')})`,
  );
  return toRescued(rows, example);
}

function rescuingInputs({ inputs }: Batch): { input: Input; name: string; index: number }[] {
  return [...inputs].flatMap(([input, data]) => {
    const name = data.kind === 'files' ? data.source.rescuedDataColumn : undefined;
    return name === undefined ? [] : [{ input, name, index: data.columns.length }];
  });
}

function toRescued(rows: DuckDBValue | undefined, example: DuckDBValue | undefined): Rescued {
  return { rows: Number(rows), example: typeof example === 'string' ? example : null };
}

const statsOf = (copy: string) =>
  `(SELECT to_json(list({path: filename, rows: count, bytes: file_size_bytes, columns: column_statistics})) FROM ${copy})`;

const statsSchema = z.array(
  z.object({
    path: z.string(),
    rows: z.number(),
    bytes: z.number(),
    columns: z.record(z.string(), z.object({ null_count: z.string().optional() })),
  }),
);

function toFiles(stats: DuckDBValue | undefined, columns: readonly Column[]): DataFile[] {
  return (statsSchema.nullable().parse(typeof stats === 'string' ? JSON.parse(stats) : null) ?? []).map(
    ({ columns: byColumn, ...file }) => {
      const counts = columns.flatMap(({ name, type }) => {
        const count = isNested(type) ? undefined : byColumn[quoteName(name)]?.null_count;
        return count === undefined ? [] : [[name, Number(count)] as const];
      });
      return { ...file, null_counts: Object.fromEntries(counts) };
    },
  );
}
