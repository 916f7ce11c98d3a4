import { execFile, spawnSync } from 'node:child_process';
import { promisify } from 'node:util';
import { mkdtempSync } from 'node:fs';
import path from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { expect, inject, it } from 'vitest';
import { flowOf, violations } from '../test/support/api.js';
import { race, seconds, startTidegate } from './harness.js';
import {
  bankProject,
  EIGHT_RULES,
  FIFTY_RULES,
  GOLD,
  literal,
  SCHEMA,
  SILVER,
  writeTransactions,
} from './transactions.js';

const ROWS = Number(process.env.ROWS ?? 10_000_000);
const PYTHON = process.env.BENCH_SPARK_PYTHON ?? 'python3';
const ANSWER = 'SELECT CAST(posted_on AS STRING), currency, CAST(sum(transactions) AS INT), CAST(sum(total) AS STRING)';

/** The same three tables, with no rules, no checks of the file, and no sync to disk. */
async function byHand(source: string, folder: string) {
  const instance = await DuckDBInstance.create();
  const connection = await instance.connect();
  const [bronze, silver, gold] = ['bronze', 'silver', 'gold'].map((name) => literal(`${folder}/${name}.parquet`));
  const columns = SCHEMA.split(/, (?=[a-z])/).map((column) => column.replace(/ (.*)/, ": '$1'"));
  const time = await seconds(() =>
    connection.run(`COPY (FROM read_csv(${literal(`${source}/*.csv`)}, header = true, columns = {${columns.join()}})) TO ${bronze};
      COPY (SELECT ${SILVER} FROM ${bronze}) TO ${silver}; COPY (SELECT ${GOLD} FROM ${silver} GROUP BY ALL) TO ${gold}`),
  );
  const answer = (await connection.runAndReadAll(`${ANSWER} FROM ${gold} GROUP BY ALL ORDER BY ALL`)).getRows();
  instance.closeSync();
  return { time, answer };
}

it('takes transactions from CSV to gold', async () => {
  const data = mkdtempSync(path.join(inject('scratch'), 'rows-'));
  const source = path.join(data, 'in');
  await writeTransactions(source, 0, ROWS);
  const tidegate = await startTidegate({ TIDEGATE_DATA_ROOTS: data });
  for (const [name, rules] of Object.entries({ none: [], eight: EIGHT_RULES, fifty: FIFTY_RULES }))
    await tidegate.deploy(bankProject(name, 'in', rules));
  const answerOf = (from: string) => tidegate.api.rows(`${ANSWER} FROM ${from} GROUP BY ALL ORDER BY ALL`);
  const answers: Record<string, unknown> = {};

  const job = JSON.stringify({
    source,
    folder: path.join(data, 'spark'),
    schema: SCHEMA,
    silver: SILVER,
    gold: GOLD,
    rules: EIGHT_RULES,
    answer: ANSWER,
  });
  const hasSpark = spawnSync(PYTHON, ['-c', 'import pyspark']).status === 0;
  const times = await race(`${ROWS.toLocaleString('en-US')} transactions, from CSV to gold`, {
    'DuckDB by hand, no rules': async () => {
      const { time, answer } = await byHand(source, data);
      answers.hand = answer;
      return time;
    },
    'Tidegate, no rules': () => tidegate.run('none', { full_refresh: true }),
    'Tidegate, 8 rules': () => tidegate.run('eight', { full_refresh: true }),
    'Tidegate, 50 rules': () => tidegate.run('fifty', { full_refresh: true }),
    'Spark, 8 rules, with its start':
      hasSpark &&
      (() =>
        seconds(async () => {
          const { stdout } = await promisify(execFile)(PYTHON, ['bench/peers/spark_job.py', job], {
            maxBuffer: 2 ** 26,
          });
          const { start_seconds, ...rest } = JSON.parse(stdout);
          console.log(`Spark's start took ${start_seconds.toFixed(1)} s`);
          answers.spark = rest;
        })),
  });

  const gold = await answerOf('eight.gold');
  expect([await answerOf('none.gold'), await answerOf('fifty.gold')]).toEqual([answers.hand, gold]);
  expect(
    await answerOf(`(SELECT * FROM eight.gold UNION ALL SELECT ${GOLD} FROM quarantine(eight.silver) GROUP BY ALL)`),
  ).toEqual(answers.hand);
  const [run] = (await tidegate.api.ok('GET', '/runs?job=eight&limit=1')).items;
  if (hasSpark)
    expect(answers.spark).toEqual({ answer: gold, failed: Object.values(violations(flowOf(run, 'silver'))) });

  const streaming = async (of: string) => {
    const [{ started_at, ended_at }] = (await tidegate.api.ok('GET', `/runs?job=${of}&limit=1`)).items[0].tasks[0]
      .attempts;
    return (Date.parse(ended_at) - Date.parse(started_at)) / 1000;
  };
  const first = await streaming('eight');
  const { 'bronze and silver': night = 0 } = await race(
    `A night that adds 1%, where the first load of bronze and silver took ${first} s`,
    {
      'bronze and silver': async (round) => {
        await writeTransactions(source, ROWS * (1 + round / 100), ROWS * (1 + (round + 1) / 100));
        await tidegate.run('eight');
        return streaming('eight');
      },
    },
    3,
  );
  const ratio = (a: string, b: string) => (times[a]! / times[b]!).toFixed(2);
  console.log(
    `\n8 rules to by hand: ${ratio('Tidegate, 8 rules', 'DuckDB by hand, no rules')}. 50 rules to none: ${ratio('Tidegate, 50 rules', 'Tidegate, no rules')}.`,
  );
  console.log(
    `Spark to Tidegate: ${ratio('Spark, 8 rules, with its start', 'Tidegate, 8 rules')}. A night to the first load: ${((100 * night) / first).toFixed(1)}%.`,
  );
});
