import { existsSync, readdirSync, statSync } from 'node:fs';
import path from 'node:path';
import { readSettings } from '@tidegate/core';
import { FileCache, Stores } from '@tidegate/storage';
import pMap from 'p-map';
import { afterAll, beforeAll, expect, inject, it } from 'vitest';
import { restoreBackup } from '../../apps/cli/src/server/restore.js';
import { flowOf, outcomes, taskOf } from '../support/api.js';
import { command } from '../support/command.js';
import { readWithDeltaRs } from '../support/delta.reader.js';
import { playLargeBatch } from '../support/large.batches.js';
import { changeThePast, ERASED } from '../support/past.story.js';
import { createDatabase, ProjectFolder } from '../support/project.folder.js';
import { copies, loads, medallion, streams } from '../support/projects.js';
import { startS3 } from '../support/s3.server.js';
import { filesWith } from '../support/stored.bytes.js';
import { startWorld, World } from '../support/world.js';
import { python } from '../support/writers.js';

let s3: Awaited<ReturnType<typeof startS3>>;
beforeAll(async () => {
  s3 = await startS3();
});
afterAll(() => s3.stop());

const onS3 = (name: string) => ({
  ...s3.env,
  TIDEGATE_LAKE: `s3://lake/${name}`,
  TIDEGATE_DATA_ROOTS: `s3://landing/${name}`,
});
const csv = (...rows: string[]) => ['id,amount', ...rows, ''].join('\n');
const DROP_ZERO =
  '(CONSTRAINT paid EXPECT (amount <> 0) ON VIOLATION DROP ROW, CONSTRAINT once EXPECT UNIQUE (id) ON VIOLATION DROP ROW)';
const PROJECT = medallion({ pipelines: { ingest: loads('bronze') + streams('silver', 'bronze', DROP_ZERO) } });

it('gates, waives, replays, retracts and compacts with nothing local in common, and no room to cache', async () => {
  const folder = await ProjectFolder.create('servers', { ...onS3('a'), TIDEGATE_CACHE_MB: '0' });
  const { api, ...plane } = await startWorld(folder, { worker: false });
  await startWorld(Object.assign(new ProjectFolder(), { env: folder.env }), { api: false });
  await World.prototype.deploy.call({ api }, PROJECT);
  await s3.put('a/in/é [1] +.csv', csv('1,1', '2,0'));
  await s3.put('a/in/_SUCCESS', 'no table');
  await s3.put('a/inner.csv', csv('99,1'));
  await api.runGreen('nightly');
  await s3.put('a/in/day=2/b.csv', csv('3,-9', '1,1'));
  const run = await api.run('nightly');
  expect([outcomes(run).validate, await api.values('gold')]).toEqual(['validation_failed', [1]]);
  await api.repair(run, { waive: [{ rule: 'checked.in_credit', rows: 'accept' }], reason: 'Agreed' });
  await api.ok('POST', '/tables/silver/quarantine/replay', { where: 'id = 2', set: { amount: '2' } });
  await api.ok('POST', '/tables/bronze/retract', { file: 'b.csv', reason: 'Wrong file' });
  for (let id = 4; id < 13; id++) {
    await s3.put(`a/in/${id}.csv`, csv(`${id},1`));
    await api.runGreen('nightly');
  }
  expect(await api.ok('POST', '/upkeep', {})).toMatchObject({ checkpoints_written: 4, failures: [] });
  const ids = [1, 2, 4, 5, 6, 7, 8, 9, 10, 11, 12];
  expect([await api.values('gold'), await api.values('silver'), plane.reported]).toEqual([ids, ids, []]);
  const { location, version } = await api.ok('GET', '/tables/silver');
  expect([location, readWithDeltaRs(location, s3.env)]).toEqual(['s3://lake/a/main/default/silver', { version, ids }]);
  expect((await api.ok('GET', '/tables/silver/versions')).items[0].change).toBe('compact');
  expect(existsSync(folder.file('.tidegate'))).toBe(false);

  await s3.put('a/in/12.csv', csv('12,2'));
  expect(outcomes(await api.run('load'))).toEqual({ ingest: 'source_file_changed' });
  await s3.put('a/in/12.csv', csv('12,1'));
  await api.runGreen('load');
});

it('logs only passed versions, and begins that log afresh in the bucket', async () => {
  const world = await startWorld(await ProjectFolder.create('servers', onS3('passed')));
  const read = () => readWithDeltaRs('s3://lake/passed/main/default/bronze', s3.env);
  await world.deploy(PROJECT);
  await s3.put('passed/in/1.csv', csv('1,1'));
  await world.api.runGreen('nightly');
  await s3.put('passed/in/2.csv', csv('2,-9'));
  const bad = await world.api.run('nightly');
  await world.deploy({ ...PROJECT, settings: { ingest: { delta_log: 'passed' } } });
  expect([bad.state, read()]).toEqual(['FAILED', { version: 2, ids: [1] }]);

  await world.api.ok('POST', '/tables/bronze/retract', { file: '2.csv', reason: 'Wrong file' });
  await s3.put('passed/in/3.csv', csv('3,1'));
  await world.api.runGreen('nightly');
  expect([read(), (await world.api.ok('POST', '/verify', {})).problems]).toEqual([{ version: 3, ids: [1, 3] }, []]);
});

it('changes the past, and leaves no byte of an erased row in the bucket or in the cache', async () => {
  const world = await startWorld(await ProjectFolder.create('servers', onS3('past')));
  const put = (name: string, text: string) => s3.put(`past/in/${name}`, text);
  await changeThePast({ api: world.api, deploy: (spec) => world.deploy(spec), put });
  for (const { Key } of await s3.list('past/')) world.folder.write({ [`bucket/${Key}`]: await s3.get(Key!) });
  expect([await filesWith(world.folder.path, ERASED), world.reported]).toEqual([[], []]);
  const { location } = await world.api.ok('GET', '/tables/sales');
  expect(readWithDeltaRs(location, s3.env).ids).toEqual([1, 3, 5, 7]);
});

it('streams a Delta table into one that widens, gives it to a program, and takes snapshots of what that writes', async () => {
  const world = await startWorld(await ProjectFolder.create('servers', onS3('sources')), { allowCommands: true });
  const location = 's3://landing/sources/t';
  const append = (id: number) =>
    python(
      inject('scratch'),
      `import deltalake, pyarrow as pa
deltalake.write_deltalake('${location}', pa.table({'id': [${id}], 'day': ['a b']}), mode='append', partition_by=['day'])
if ${id} == 2: deltalake.DeltaTable('${location}').create_checkpoint()`,
      { ...s3.env, AWS_ALLOW_HTTP: 'true', AWS_EC2_METADATA_DISABLED: 'true' },
    );
  const deploy = (type: string) =>
    world.deploy({
      pipelines: {
        p: `CREATE STREAMING TABLE bronze AS SELECT CAST(id AS ${type}) AS id FROM STREAM read_files('t', format => 'delta');
          CREATE STREAMING TABLE latest; CREATE FLOW f AS AUTO CDC INTO latest FROM SNAPSHOT (SELECT * FROM read_program('copy')) KEYS (id)`,
      },
      jobs: { job: 'p' },
      extra: {
        programs: {
          copy: { command: ['sh', '-c', 'cp "$TIDEGATE_INPUT"/bronze/* "$TIDEGATE_OUTPUT"'], inputs: ['bronze'] },
        },
      },
    });
  await deploy('INT');
  append(1);
  append(2);
  await world.api.runGreen('job');
  await deploy('BIGINT');
  append(3_000_000_000);
  expect(flowOf(await world.api.runGreen('job'), 'bronze').rows_in).toBe(1);
  for (const table of ['bronze', 'latest']) {
    const stored = await world.api.ok('GET', `/tables/${table}`);
    expect(readWithDeltaRs(stored.location, s3.env).ids).toEqual([1, 2, 3_000_000_000]);
  }
});

it('lists over a thousand files, uploads a large one in parts, and reads only below its roots', async () => {
  const world = await startWorld(await ProjectFolder.create('servers', onS3('b')));
  await pMap([...Array(1100).keys()], (id) => s3.put(`b/in/${id}.csv`, csv(`${id},1`)), { concurrency: 8 });
  const p =
    loads('many', 's3://landing/b/in/*.csv') +
    copies('large', '(SELECT id, sha2(string(id), 256) AS text FROM range(700000))');
  await world.deploy({ pipelines: { p }, jobs: { job: 'p' } });
  expect(flowOf(await world.api.runGreen('job'), 'many')).toMatchObject({ rows_in: 1100, files_read: 1100 });
  expect(await s3.list('b/main/default/large/part')).toMatchObject([{ ETag: expect.stringMatching(/-[2-9]"$/) }]);
  expect(await world.api.rows('SELECT count(DISTINCT text) FROM large')).toEqual([[700_000]]);
  for (const outside of ['s3://landing/a/in', '../a/in', 's3://landing/bb', 's3://lake/b', '/etc']) {
    const { body } = await world.api.request('POST', '/query', {
      sql: `SELECT * FROM read_files('${outside}', format => 'csv')`,
    });
    expect(body.code, outside).toBe('path_not_allowed');
  }
  expect(taskOf(await world.api.runGreen('job'), 'p').flows[0].files_read).toBe(0);
});

it('keeps its cache within its size, and never drops a file that is in use', async () => {
  const folder = new ProjectFolder();
  const stores = await Stores.open(readSettings(folder.path, onS3('c')));
  const cache = new FileCache(stores, folder.path, 2500);
  const [names, { signal }] = [['1', '2', '3', '4'].map((name) => `s3://lake/c/${name}`), new AbortController()];
  for (const name of names) await stores.of(name).write(name, 'x'.repeat(1000));
  const cached = () => readdirSync(folder.path).map((name) => statSync(path.join(folder.path, name)).size);
  await cache.use({ reads: names.slice(0, 3), writes: [] }, signal, async () => {
    await cache.use({ reads: names.slice(2), writes: [] }, signal, () => Promise.resolve());
    expect(cached()).toHaveLength(3);
  });
  expect(cached()).toEqual([1000, 1000]);
  for (const name of names) await stores.of(name).remove(name);
  const read = (name = '') =>
    cache.use({ reads: [name], writes: [] }, signal, (local) => Promise.resolve(existsSync(local(name))));
  expect(await read(names[2])).toBe(true);
  await expect(read(names[0])).rejects.toMatchObject({ code: 'storage_failed' });
});

it('moves an embedded project onto PostgreSQL and S3, where no file is loaded again', async () => {
  const before = await startWorld(await ProjectFolder.create('embedded'));
  await before.deploy(PROJECT);
  before.deliver('a', [
    [1, 1],
    [2, 0],
  ]);
  await before.api.runGreen('nightly');
  await command(before, 'backup', before.folder.file('all.tar'));

  const folder = await ProjectFolder.create('servers', {
    ...onS3('d'),
    TIDEGATE_DATABASE_URL: await createDatabase('template0'),
  });
  await restoreBackup(readSettings(folder.path, folder.env), before.folder.file('all.tar'), { name: 'test' });
  await s3.put('d/in/a.csv', csv('1,1', '2,0'));
  await s3.put('d/in/b.csv', csv('3,1'));
  const after = await startWorld(folder);
  await after.api.runGreen('nightly');
  expect([await after.api.values('gold'), await after.api.values('quarantine(silver)')]).toEqual([[1, 3], [2]]);
  expect((await command(after, 'backup', folder.file('again.tar'))).status).toBe(0);
});

it('names a wrong key, a missing bucket and the lake of another database', async () => {
  await startWorld(await ProjectFolder.create('servers', onS3('e')));
  for (const [env, code] of [
    [{ AWS_SECRET_ACCESS_KEY: 'wrong' }, 'storage_failed'],
    [{ TIDEGATE_LAKE: 's3://lake/e' }, 'lake_mismatch'],
  ] as const)
    await expect(
      new World().start(await ProjectFolder.create('servers', { ...onS3('f'), ...env })),
    ).rejects.toMatchObject({ code });
});

it("keeps a view's state, the indexes of keys and clustered files in the bucket, and uses them there", async () => {
  const world = await startWorld(
    await ProjectFolder.create('servers', { ...onS3('shortcuts'), TIDEGATE_CACHE_MB: '0' }),
  );
  const numbers = `(SELECT n, id AS seq FROM STREAM read_files('in', format => 'csv', schema => 'id INT, amount INT')
    LATERAL VIEW explode(sequence(id, id + amount - 1)) AS n)`;
  const sql = `CREATE STREAMING TABLE t (CONSTRAINT once EXPECT UNIQUE (n) ON VIOLATION DROP ROW) AS SELECT * FROM ${numbers};
    CREATE STREAMING TABLE latest;
    CREATE FLOW f AS AUTO CDC INTO latest FROM ${numbers} KEYS (n) SEQUENCE BY seq;
    CREATE MATERIALIZED VIEW summed AS SELECT count(*) AS rows FROM t;
    CREATE MATERIALIZED VIEW sliced AS SELECT seq, count(DISTINCT n) AS rows FROM t GROUP BY seq;`;
  await world.deploy({ pipelines: { p: sql }, jobs: { job: 'p' } });
  await s3.put('shortcuts/in/a.csv', csv('0,260000'));
  await world.api.runGreen('job');
  await s3.put('shortcuts/in/b.csv', csv('259999,2'));
  const run = await world.api.runGreen('job');

  expect(['t', 'summed', 'sliced'].map((table) => flowOf(run, table))).toMatchObject([
    { rows_dropped: 1 },
    { refresh: { technique: 'merge' } },
    { refresh: { technique: 'slice' } },
  ]);
  expect(await world.api.rows('SELECT count(*), count_if(seq > 0) FROM latest')).toEqual([[260_001, 2]]);
  expect(await world.api.ok('POST', '/verify', {})).toMatchObject({ views: 2, problems: [] });
});

it('writes the pieces of a large batch to the bucket', async () => {
  await playLargeBatch(
    await startWorld(await ProjectFolder.create('servers', { ...s3.env, TIDEGATE_LAKE: 's3://lake/pieces' })),
  );
});
