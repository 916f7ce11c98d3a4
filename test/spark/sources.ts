import { statSync } from 'node:fs';
import { expect, it } from 'vitest';
import { streams, type ProjectSpec } from '../support/projects.js';
import type { World } from '../support/world.js';
import { answerTo, errorOf, writeParquet } from '../support/writers.js';

/** Each kind of source either works on Spark, or is refused by name. `deploy` puts a project's pipelines on Spark. */
export function sparkSources(world: World, deploy: (spec: ProjectSpec) => Promise<unknown>): void {
  const only = (sql: string, extra = {}) => deploy({ pipelines: { p: sql }, jobs: { job: 'p' }, extra });

  it('widens Parquet columns and adds nested fields, down to a stream of them', async () => {
    const bronze = "CREATE STREAMING TABLE b AS SELECT * FROM STREAM read_files('in', format => 'parquet');";
    await only(bronze + streams('t', 'b'));
    await writeParquet(world, 'in/1.parquet', "SELECT 1 AS id, DATE '2026-01-02' AS day, [{'a': 1}] AS l");
    await world.api.runGreen('job');
    const wider = "SELECT 3000000000 AS id, TIMESTAMPTZ '2026-01-03 04:00Z' AS day, [{'z': 'x', 'a': 2}] AS l";
    await writeParquet(world, 'in/2.parquet', wider);
    await world.api.runGreen('job');
    expect(await answerTo(world, 'SELECT * FROM t ORDER BY id')).toEqual({
      types: 'id bigint, day timestamp, l array<struct<a:int,z:string>>',
      rows: [
        [1, '2026-01-02T00:00:00.000Z', [{ a: 1, z: null }]],
        [3000000000, '2026-01-03T04:00:00.000Z', [{ a: 2, z: 'x' }]],
      ],
    });
  });

  it('makes history of the snapshots of a partitioned Delta table', async () => {
    const fields = ['id', 'amount', 'shop'].map((name) => ({ name, type: 'long', nullable: true, metadata: {} }));
    const schemaString = JSON.stringify({ type: 'struct', fields });
    async function commit(version: number, select: string, ...others: object[]) {
      const path = `${version}.parquet`;
      await writeParquet(world, `d/${path}`, select);
      const { size } = statSync(world.folder.file(`d/${path}`));
      const actions = [...others, { add: { path, size, partitionValues: { shop: '7' }, dataChange: true } }];
      const log = `d/_delta_log/${String(version).padStart(20, '0')}.json`;
      world.folder.write({ [log]: actions.map((action) => JSON.stringify(action)).join('\n') });
      await world.api.runGreen('job');
    }
    await only(`CREATE STREAMING TABLE t;
      CREATE FLOW f AS AUTO CDC INTO t FROM SNAPSHOT (SELECT * FROM read_files('d', format => 'delta')) KEYS (id) STORED AS SCD TYPE 2`);
    await commit(
      0,
      'FROM (VALUES (1, 10), (2, 20), (3, 30)) v(id, amount)',
      { protocol: { minReaderVersion: 1, minWriterVersion: 2 } },
      { metaData: { id: 'x', schemaString, partitionColumns: ['shop'] } },
    );
    await commit(1, 'FROM (VALUES (1, 10), (2, 21)) v(id, amount)', {
      remove: { path: '0.parquet', dataChange: true },
    });
    expect(await world.api.rows('SELECT id, amount, shop, __END_AT IS NULL FROM t ORDER BY ALL')).toEqual([
      [1, 10, 7, true],
      [2, 20, 7, false],
      [2, 21, 7, true],
      [3, 30, 7, false],
    ]);
  });

  it('reads times in timeZone, and names a compression that it has no reader for', async () => {
    await only(
      "CREATE STREAMING TABLE t AS SELECT * FROM STREAM read_files('in', format => 'csv', schema => 'id INT, at TIMESTAMP', timeZone => 'America/New_York')",
    );
    world.folder.write({ 'in/1.csv': 'id,at\n1,2026-07-01 09:00:00\n2,2026-07-01T09:00:00Z\n' });
    await world.api.runGreen('job');
    expect(await world.api.rows('SELECT hour(at) FROM t ORDER BY id')).toEqual([[13], [9]]);
    // One frame of zstd, with the text as its only block.
    const text = Buffer.from('id,at\n3,\n');
    const head = Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0x20, text.length, (text.length << 3) | 1, 0, 0]);
    world.folder.write({ 'in/2.csv.zst': Buffer.concat([head, text]) });
    expect(errorOf(await world.api.run('job'))).toMatchObject({
      code: 'unsupported_on_spark',
      message: expect.stringContaining('zstd'),
    });
  });

  it.each([
    ['The format excel', "read_files('in', format => 'excel')"],
    ['The format text', "read_files('in', format => 'text')"],
    ['The format binaryFile', "read_files('in', format => 'binaryFile')"],
    [
      'schemaEvolutionMode',
      "read_files('in', format => 'csv', schemaEvolutionMode => 'addNewColumnsWithTypeWidening')",
    ],
    ['read_program', "read_program('prog')"],
  ])('refuses by name: %s', async (cause, source) => {
    const deployed = only(`CREATE STREAMING TABLE t AS SELECT * FROM STREAM ${source}`, {
      programs: { prog: { command: ['true'] } },
    });
    await expect(deployed).rejects.toThrow(
      new RegExp(`unsupported_on_spark[^]*${cause}|${cause}[^]*unsupported_on_spark`),
    );
  });
}
