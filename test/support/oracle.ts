import { readFileSync } from 'node:fs';
import path from 'node:path';
import { bindQuery } from '@tidegate/definitions';
import { DuckDbEngine, type BatchEngine } from '@tidegate/engine';
import { parseQuery, translateQuery } from '@tidegate/sql';
import { inject } from 'vitest';

const fixture = (name: string) => readFileSync(`test/fixtures/spark/${name}`, 'utf8');

export const linesOf = (text: string) =>
  text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

export const casesOf = (name: string) => linesOf(fixture(name));

export const engine = new DuckDbEngine({ folders: [], temporary: inject('scratch'), memoryMb: 2000 });
const MAX_ROWS = 100_000;
const options = { signal: new AbortController().signal };

/** Stores the rows as a table, so that no query can be worked out from constants alone. */
async function store(name: string) {
  const query = bindQuery(parseQuery(`${fixture(name)} SELECT * FROM t`), () => '');
  const { columns } = translateQuery(query.query, () => undefined as any);
  const data = path.join(inject('scratch'), `${name}.parquet`);
  const batch = { expectations: [], existing: undefined, streaming: false, waivers: [], runId: '' };
  await engine.runBatch({ query, inputs: new Map(), parameters: {}, columns, output: { data }, ...batch }, options);
  return tableIn(data, columns);
}

/** A Parquet file, as the input of a query. */
export function tableIn(file: string, columns: unknown[]) {
  const groups = [{ columns, paths: [file] }];
  return { kind: 'table', quarantine: false, columns, groups, without: [], closures: [], rows: 1 };
}

const tables = { 'rows.sql': store('rows.sql'), 'other-rows.sql': store('other-rows.sql') };

/** Tidegate's answer to a query in which every table has the rows of a fixture. */
export async function answer(sql: string, rowsFile = 'rows.sql', on: BatchEngine = engine) {
  const table = await tables[rowsFile];
  return answerOver(sql.replace(/^,/, 'WITH'), () => table, on);
}

/** Gives `types` and `rows`, or a text that starts with `refused`, `error` or, for a fault of ours, `broken`. */
export async function answerOver(sql: string, tableNamed, on: BatchEngine = engine) {
  try {
    const query = bindQuery(parseQuery(sql), ({ parts }) => parts.join('.'));
    const inputs = new Map(query.inputs.map((input: any) => [input, tableNamed(input.table)]));
    const { columns, rows } = await on.query({ query, inputs, parameters: {} }, MAX_ROWS, options);
    return { types: columns.map(({ type }) => type), rows };
  } catch (error: any) {
    // The engine's own refusal would mean that we translated something wrongly.
    if (!error.code || error.message.includes("The engine can't")) return `broken: ${error.stack}`;
    return error.code.startsWith('unsupported_') ? `refused: ${error.reason}` : `error: ${error.reason}`;
  }
}

export const CASE_FILES = [
  ['cases.jsonl', 'rows.sql'],
  ['edges.jsonl', 'rows.sql'],
  ['causes.jsonl', 'rows.sql'],
  ['other-cases.jsonl', 'other-rows.sql'],
];
