import { mkdirSync } from 'node:fs';
import { DuckDBInstance } from '@duckdb/node-api';
import { expect, it } from 'vitest';
import { race, seconds, startTidegate } from './harness.js';

// One change to the past of a short table and of a long one, until it has reached every table.

const LOAD_ROWS = 1_000_000;
const [SHORT, LONG] = [2, Number(process.env.LOADS ?? 20)];

const PROJECT = {
  pipelines: {
    ingest: `
      CREATE STREAMING TABLE bronze AS SELECT id, email, amount, day FROM STREAM read_files('in', format => 'parquet');
      CREATE STREAMING TABLE silver (CONSTRAINT paid EXPECT (amount > 0) ON VIOLATION DROP ROW) AS SELECT * FROM STREAM(bronze);`,
    publish: 'CREATE MATERIALIZED VIEW gold AS SELECT day, sum(amount) AS total FROM silver GROUP BY day',
  },
  jobs: { nightly: 'ingest > publish' },
};

async function startHistory(loads: number) {
  const tidegate = await startTidegate();
  const { api, folder } = tidegate;
  const duck = await (await DuckDBInstance.create(':memory:')).connect();
  mkdirSync(folder.file('in'));
  await tidegate.deploy(PROJECT);
  for (let load = 0; load < loads; load++) {
    const rows = `SELECT i AS id, md5(i::VARCHAR) || '@example.org' AS email, 1 + i % 1000 AS amount, DATE '2025-01-01' + (i // 100000)::INT AS day
      FROM range(${load * LOAD_ROWS}, ${(load + 1) * LOAD_ROWS}) t(i)`;
    await duck.run(`COPY (${rows}) TO '${folder.file(`in/${load}.parquet`).replaceAll("'", "''")}' (FORMAT parquet)`);
    await tidegate.run('nightly');
  }
  const changeAndRun = async (route: string, request: object) => {
    const answer = await api.ok('POST', `/tables/${route}`, { ...request, force: true, reason: 'A benchmark' });
    await tidegate.run('nightly');
    return answer;
  };
  return {
    peakMb: tidegate.peakMb,
    correct: (round: number) =>
      seconds(() => changeAndRun('bronze/correct', { where: `id = ${round}`, set: { amount: '5000' } })),
    rewind: async () => {
      const { version } = await api.ok('GET', '/tables/silver');
      return seconds(() => changeAndRun('silver/rewind', { version: version - 1 }));
    },
    erase: async (round: number) => {
      const [[email]] = await api.rows(`SELECT email FROM bronze WHERE id = ${100 + round}`);
      return seconds(async () => {
        const { id } = await changeAndRun('bronze/erase', { column: 'email', values: [email] });
        await api.ok('POST', '/upkeep', {});
        expect((await api.ok('GET', `/erasures/${id}`)).state).toBe('done');
      });
    },
  };
}

it('makes a change to the past cost what it touches', async () => {
  const short = await startHistory(SHORT);
  const long = await startHistory(LONG);
  for (const change of ['correct', 'rewind', 'erase'] as const)
    await race(`To ${change}, in ${SHORT} and in ${LONG} million rows`, { Short: short[change], Long: long[change] });
  console.log(`  The workers' peak memory was ${short.peakMb()} MB and ${long.peakMb()} MB.`);
});
