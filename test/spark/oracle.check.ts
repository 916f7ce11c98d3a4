// Tidegate's own engine against a real Spark, which is asked each query as it is written.
import { mkdtempSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, expect, inject, it } from 'vitest';
import { seedsOf } from '../simulation/random.js';
import { verdictOn } from '../support/answer.comparison.js';
import { answer } from '../support/oracle.js';
import { isShortRun } from '../support/project.folder.js';
import { readExamples } from './oracle/function.examples.js';
import { compareGenerated } from './oracle/generated.comparison.js';
import { startLiveSpark } from './oracle/live.spark.js';

const SEEDS = seedsOf(process.env.SEEDS ?? '1-1000');
/** The examples whose result is drawn, read from the clock, or one of several right ones. */
const UNSPECIFIED =
  /\b(?:rand\w*|uuid|shuffle|now|current_\w+|curdate|localtimestamp)\b|unix_timestamp\(\)|mode\(col, false\)|aes_encrypt\((?!.*unhex|.*ECB)/;

let spark;
beforeAll(() => {
  spark = startLiveSpark(process.env.TIDEGATE_TEST_SPARK!, mkdtempSync(path.join(inject('scratch'), 'oracle')));
});
afterAll(() => spark.stop());

it.skipIf(isShortRun)("gives 78% of the examples in Spark's function reference, and none wrongly", async () => {
  const examples = await readExamples(spark);
  let right = 0;
  for (const { sql } of examples) {
    const wanted = {
      ...(await spark.ask(sql)),
      unspecified: UNSPECIFIED.test(sql),
      unordered: !/ORDER BY [\w, ]+$/i.test(sql),
    };
    const given = await answer(sql);
    const verdict = verdictOn(given, wanted);
    expect.soft(verdict, JSON.stringify({ sql, wanted, given })).not.toBe('wrong');
    if (verdict === 'right') right++;
  }
  console.log(`${right} of ${examples.length} examples are right.`);
  expect(right / examples.length).toBeGreaterThan(0.78);
});

it("lists each of Spark's functions, as there or as missing", async () => {
  const page = readFileSync('docs/reference/functions.md', 'utf8');
  const listed = Array.from(page.matchAll(/`(\*?\w+\*?)`/g), ([, name]) => new RegExp(`^${name!.replace('*', '.*')}$`));
  const syntax = 'and between case cast decimal div in input_file_name not or range when window'.split(' ');
  const names = (await spark.ask('SHOW SYSTEM FUNCTIONS')).rows.flat().filter((name) => /^\w+$/.test(name));
  expect(names.filter((name) => !syntax.includes(name) && !listed.some((each) => each.test(name)))).toEqual([]);
});

it("gives Spark's answer to generated queries", { timeout: 600_000 + 100 * SEEDS.length }, async () => {
  const counts = { right: 0, refused: 0, unspecified: 0, wrong: 0 };
  for (const seed of SEEDS) {
    const { verdict, ...comparison } = await compareGenerated(spark, seed);
    expect.soft(verdict, `SEEDS=${seed}: ${JSON.stringify(comparison)}`).not.toBe('wrong');
    counts[verdict]++;
  }
  console.log(`Generated queries: ${JSON.stringify(counts)}`);
  expect(counts.refused + counts.unspecified).toBeLessThanOrEqual(Math.ceil(SEEDS.length / 100));
});
