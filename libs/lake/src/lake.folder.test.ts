import { expect, it } from 'vitest';
import { readBatchPath } from './lake.folder.js';

it("knows a batch's files, also in a folder of its own, and no path that leads out of it", () => {
  const name = 'part-00000000-0000-0000-0000-000000000000.parquet';
  const inside = [name, `_quarantine/${name}/part-0.snappy.parquet`, `${name}/_temporary/0/.part-0.crc`];
  const outside = [`${name}/../../x`, `${name}/a/..`, `${name}//x`, `${name}/..\\x`, `../${name}`, `${name}.bak`];
  expect([...inside, ...outside].filter(readBatchPath)).toEqual(inside);
});
