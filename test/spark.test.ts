import { describe, expect, it } from 'vitest';
import { answer, CASE_FILES, casesOf, expected } from './support/oracle.js';

describe("Spark's answers", () => {
  it.each(CASE_FILES)('gives each of those in %s', async (name, rowsFile) => {
    for (const sparkCase of casesOf(name))
      expect.soft(await answer(sparkCase.sql, rowsFile), sparkCase.sql).toEqual(expected(sparkCase));
  });

  it('translates deeply nested calls to SQL of a size that can run', async () => {
    const nested = Array.from({ length: 25 }).reduce<string>((inner) => `substring(upper(${inner}), 1, 9)`, 'yn');
    expect(await answer(`SELECT ${nested} FROM t WHERE id = 1`)).toEqual({ types: ['string'], rows: [['YES']] });
  });
});
