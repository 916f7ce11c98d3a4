import { readFileSync } from 'node:fs';
import path from 'node:path';
import { bindQuery } from '@tidegate/definitions';
import { DuckDbEngine, type BatchEngine } from '@tidegate/engine';
import { parseQuery, translateQuery } from '@tidegate/sql';
import { inject } from 'vitest';

const fixture = (name: string) => readFileSync(new URL(`../fixtures/spark/${name}`, import.meta.url), 'utf8');
export const casesOf = (name: string) =>
  fixture(name)
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

export const engine = new DuckDbEngine({ folders: [], temporary: inject('scratch'), memoryMb: 2000 });
const options = { signal: new AbortController().signal };

/** Stores the rows as a table, so that no query can be worked out from constants alone. */
async function store(name: string) {
  const query = bindQuery(parseQuery(`${fixture(name)} SELECT * FROM t`), () => '');
  const { columns } = translateQuery(query.query, () => undefined as any);
  const data = path.join(inject('scratch'), `${name}.parquet`);
  const batch = { expectations: [], existing: undefined, streaming: false, waivers: [], runId: '' };
  await engine.runBatch({ query, inputs: new Map(), parameters: {}, columns, output: { data }, ...batch }, options);
  return {
    kind: 'table',
    quarantine: false,
    columns,
    groups: [{ width: columns.length, paths: [data] }],
    without: [],
    closures: [],
    rows: 1,
  };
}

const tables = { 'rows.sql': store('rows.sql'), 'other-rows.sql': store('other-rows.sql') };

export async function answer(sql: string, rowsFile = 'rows.sql', on: BatchEngine = engine) {
  const table = await tables[rowsFile];
  try {
    const query = bindQuery(parseQuery(sql.replace(/^,/, 'WITH')), () => 't');
    const inputs = new Map(query.inputs.map((input) => [input, table]));
    const { columns, rows } = await on.query({ query, inputs, parameters: {} }, 1000, options);
    return { types: columns.map(({ type }) => type), rows: rounded(rows) };
  } catch (error: any) {
    // The engine's own refusal would mean that we translated something wrongly.
    if (!error.code || error.message.includes("The engine can't")) return `broken: ${error.stack}`;
    return error.code.startsWith('unsupported_') ? `refused: ${error.reason}` : 'error';
  }
}

const rounded = (rows) =>
  JSON.parse(
    JSON.stringify(rows, (_, value) =>
      typeof value === 'number' && !Number.isInteger(value) ? Number(value.toPrecision(7)) : value,
    ),
  );

export const expected = ({ error, types, rows }) => (error ? 'error' : { types, rows: rounded(rows) });

export const CASE_FILES = [
  ['cases.jsonl', 'rows.sql'],
  ['edges.jsonl', 'rows.sql'],
  ['other-cases.jsonl', 'other-rows.sql'],
];
