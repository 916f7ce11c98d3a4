import { mkdirSync, utimesSync } from 'node:fs';
import path from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import type { ProjectSpec } from '../test/support/projects.js';

const FILE_ROWS = 1_000_000;

export const literal = (text: string) => `'${text.replaceAll("'", "''")}'`;

/** Made-up payments, the same every time, of which about 1% break a drop rule. */
export async function writeTransactions(folder: string, from: number, until: number): Promise<void> {
  mkdirSync(folder, { recursive: true });
  const instance = await DuckDBInstance.create();
  const connection = await instance.connect();
  const draw = (salt: number, below: number) => `CAST(hash(range * 16 + ${salt}) % ${below} AS BIGINT)`;
  for (let start = from; start < until; start += FILE_ROWS) {
    const file = path.join(folder, `${start}.csv`);
    await connection.run(`COPY (SELECT printf('TX-%019d', range) AS transaction_id,
        CASE WHEN ${draw(0, 200)} > 0 THEN printf('ACC%08d', ${draw(1, 500_000)}) END AS account_id, printf('BR-%04d', ${draw(2, 300)}) AS branch,
        ['card', 'online', 'transfer', 'branch'][1 + ${draw(3, 4)}] AS channel, CAST((${draw(4, 500_000)} - 250000) / 100 AS DECIMAL(12, 2)) AS amount,
        CASE WHEN ${draw(5, 200)} = 0 THEN 'XXX' ELSE ['EUR', 'GBP', 'usd'][1 + ${draw(6, 3)}] END AS currency,
        TIMESTAMP '2025-01-01' + to_seconds(${draw(7, 365 * 86_400)}) AS posted_at
      FROM range(${start}, ${Math.min(start + FILE_ROWS, until)})) TO ${literal(file)} (HEADER)`);
    // A file that has just been written is given a second to settle.
    utimesSync(file, new Date(), new Date(Date.now() - 60_000));
  }
  instance.closeSync();
}

export const SCHEMA =
  'transaction_id STRING, account_id STRING, branch STRING, channel STRING, amount DECIMAL(12, 2), currency STRING, posted_at TIMESTAMP';

export const SILVER =
  'transaction_id, account_id, branch, channel, amount, upper(trim(currency)) AS currency, posted_at, CAST(posted_at AS DATE) AS posted_on';

export const GOLD = 'posted_on, currency, count(*) AS transactions, sum(amount) AS total';

export const EIGHT_RULES: [string, 'warn' | 'drop' | 'fail'][] = [
  ['account_id IS NOT NULL', 'drop'],
  ["currency IN ('EUR', 'GBP', 'USD')", 'drop'],
  ['amount IS NOT NULL', 'drop'],
  ['amount <> 0', 'warn'],
  ['abs(amount) <= 2490', 'warn'],
  ["channel IN ('card', 'online', 'transfer', 'branch')", 'warn'],
  ['transaction_id IS NOT NULL', 'fail'],
  ['posted_on <= current_date()', 'fail'],
];

const MORE_RULES = [
  (n: number) => `amount BETWEEN -${2400 + n} AND ${2400 + n}`,
  (n: number) => `branch <> 'BR-00${n + 10}'`,
  (n: number) => `length(account_id) <= ${11 + n}`,
  (n: number) => `posted_at >= TIMESTAMP '${1980 + n}-01-01 00:00:00'`,
  (n: number) => `channel <> 'card' OR amount < ${2000 + n}`,
  (n: number) => `transaction_id LIKE 'TX-${'0'.repeat(n / 6)}%'`,
];

export const FIFTY_RULES = [
  ...EIGHT_RULES,
  ...Array.from({ length: 42 }, (_, n): (typeof EIGHT_RULES)[number] => [MORE_RULES[n % 6]!(n), 'warn']),
];

/** The job `name`, with tables in a schema of that name. */
export function bankProject(name: string, source: string, rules: typeof EIGHT_RULES): ProjectSpec {
  const actions = { warn: '', drop: 'ON VIOLATION DROP ROW', fail: 'ON VIOLATION FAIL UPDATE' };
  const constraints = rules.map(([test, action], index) => `CONSTRAINT r${index} EXPECT (${test}) ${actions[action]}`);
  const pipelines = {
    [`${name}_ingest`]: `CREATE STREAMING TABLE bronze AS SELECT * FROM STREAM read_files('${source}', format => 'csv', schema => '${SCHEMA}');
      CREATE STREAMING TABLE silver ${rules.length > 0 ? `(${constraints.join(', ')})` : ''} AS SELECT ${SILVER} FROM STREAM(bronze)`,
    [`${name}_validate`]: `CREATE MATERIALIZED VIEW checks (CONSTRAINT nothing_lost EXPECT (bronze = silver + dropped) ON VIOLATION FAIL UPDATE) AS SELECT
      (SELECT count(*) FROM bronze) AS bronze, (SELECT count(*) FROM silver) AS silver, (SELECT count(*) FROM quarantine(silver)) AS dropped`,
    [`${name}_publish`]: `CREATE MATERIALIZED VIEW gold AS SELECT ${GOLD} FROM silver GROUP BY ALL`,
  };
  const names = Object.keys(pipelines);
  return {
    name,
    pipelines,
    jobs: { [name]: names.join(' > ') },
    settings: Object.fromEntries(names.map((each) => [each, { schema: name }])),
  };
}
