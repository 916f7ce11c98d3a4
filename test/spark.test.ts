import { readFileSync } from 'node:fs';
import { bindQuery } from '@tidegate/definitions';
import { DuckDbEngine } from '@tidegate/engine';
import { parseQuery } from '@tidegate/sql';
import { afterAll, describe, expect, it } from 'vitest';

const fixture = (name: string) => readFileSync(new URL(`fixtures/spark/${name}`, import.meta.url), 'utf8');
const casesOf = (name: string) =>
  fixture(name)
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

const engine = new DuckDbEngine([]);
afterAll(() => engine.close());

async function answer(sql: string) {
  try {
    const query = bindQuery(parseQuery(`${fixture('rows.sql')} ${sql}`), () => 'none');
    const { columns, rows } = await engine.query({ query, inputs: new Map(), parameters: {} }, 1000, {
      signal: AbortSignal.timeout(60_000),
    });
    return { types: columns.map(({ type }) => type), rows: rounded(rows) };
  } catch (error: any) {
    // The engine's own refusal would mean that we translated something wrongly.
    if (!error.code || error.message.includes("The engine can't")) throw error;
    return error.code === 'unsupported_sql' ? 'refused' : 'error';
  }
}

const rounded = (rows) =>
  JSON.parse(
    JSON.stringify(rows, (_, value) =>
      typeof value === 'number' && !Number.isInteger(value) ? Number(value.toPrecision(7)) : value,
    ),
  );

const expected = ({ error, types, rows }) => (error ? 'error' : { types, rows: rounded(rows) });

describe("Spark's answers", () => {
  it.each(casesOf('edges.jsonl'))('gives the answer to $sql', async (sparkCase) => {
    expect(await answer(sparkCase.sql)).toEqual(expected(sparkCase));
  });

  it('gives the answer to each common query, or refuses it as unsupported', async () => {
    let answered = 0;
    for (const sparkCase of casesOf('cases.jsonl')) {
      const ours = await answer(sparkCase.sql);
      if (ours === 'refused') continue;
      expect.soft(ours, sparkCase.sql).toEqual(expected(sparkCase));
      answered++;
    }
    expect(answered).toBeGreaterThanOrEqual(207);
  });

  it('translates deeply nested calls to SQL of a size that can run', async () => {
    const nested = Array.from({ length: 25 }).reduce<string>((inner) => `substring(upper(${inner}), 1, 9)`, 'yn');
    expect(await answer(`SELECT ${nested} FROM t WHERE id = 1`)).toEqual({ types: ['string'], rows: [['YES']] });
  });
});
