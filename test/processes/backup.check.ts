import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { readSettings } from '@tidegate/core';
import { expect, inject, it } from 'vitest';
import { restoreBackup } from '../../apps/cli/src/server/restore.js';
import { Api } from '../support/api.js';
import { command } from '../support/command.js';
import { createDatabase, inBothModes, type Mode, ProjectFolder, ROOT } from '../support/project.folder.js';
import { copies, loads, medallion, streams, tasksOf } from '../support/projects.js';
import { startWorld, type World } from '../support/world.js';

const FORMATS = path.join(ROOT, 'test/fixtures/formats');
const TOKEN = { TIDEGATE_ADMIN_TOKEN: 'admin' };
const restore = (folder: ProjectFolder, file: string) =>
  restoreBackup(readSettings(folder.path, folder.env), file, { name: 'test' });

async function emptyFolder(mode: Mode) {
  const folder = new ProjectFolder();
  Object.assign(folder.env, TOKEN, mode === 'servers' && { TIDEGATE_DATABASE_URL: await createDatabase('template0') });
  return folder;
}

/** Each kind of change to the past, in a project of its own. */
async function changeThePast(world: World) {
  const deploy = (people: string, properties = '') => {
    const daily = `CREATE STREAMING TABLE daily FLOW REPLACE WHERE day = :run_date BY NAME SELECT date(:run_date) AS day, * FROM ${people};`;
    const past = loads(people, 'people', properties) + daily + copies(`of_${people}`, people);
    return world.deploy({ name: 'past', pipelines: { past }, jobs: { past: 'past' } });
  };
  await deploy('people');
  world.deliver(
    'a',
    [
      [1, 1],
      [2, 2],
    ],
    'people',
  );
  await world.api.backfill('past', { from: '2026-01-01', to: '2026-01-02' });
  await change(world, 'people/correct', { where: 'id = 1', set: { amount: '11' } });
  await change(world, 'people/rewind', { version: 0 });
  await change(world, 'people/erase', { column: 'id', values: [2] });
  await deploy('persons', "TBLPROPERTIES ('renamed_from' = 'people')");
  await world.api.runGreen('past', { run_date: '2026-01-02' });
  await world.api.ok('DELETE', '/tables/of_people');
}

const change = ({ api }: World, route: string, body: object) =>
  api.ok('POST', `/tables/${route}`, { ...body, force: true, reason: 'Asked for' });

/** A log of passed versions, a trigger, items, values and a limited token, in a project of their own. */
async function workAsATeam(world: World) {
  const gate = '(CONSTRAINT ok EXPECT (amount > 0) ON VIOLATION FAIL UPDATE)';
  const each = { job: 'item', for_each: { x: 'SELECT id FROM sales' }, depends_on: ['sales'] };
  await world.deploy({
    name: 'team',
    pipelines: { sales: loads('sales', 'sales', gate) },
    settings: { sales: { delta_log: 'passed' } },
    jobs: {
      team: { tasks: { ...tasksOf('sales'), each } },
      item: { parameters: { x: '' }, tasks: { hand_on: { values: 'SELECT :x AS x' } } },
      watch: { on_table_update: { tables: ['sales'] }, paused: true, tasks: { step: { condition: 'true' } } },
    },
  });
  world.deliver('a', [[1, 1]], 'sales');
  await world.api.runGreen('team');
  const limits = { tables: ['sales'], passed_only: true, expires_at: '2200-01-01' };
  await world.api.ok('POST', '/tokens', { name: 'dashboard', role: 'viewer', ...limits });
}

/** A little of all that is stored. It ends with a failed run, which is there to be waived. */
async function liveALittle(world: World) {
  await changeThePast(world);
  await workAsATeam(world);
  const rules = "(EXPECT ALL RULES ('money') ON VIOLATION DROP ROW)";
  const latest =
    'CREATE STREAMING TABLE latest; CREATE FLOW f AS AUTO CDC INTO latest FROM STREAM(bronze) KEYS (amount) SEQUENCE BY id;';
  const nightly = {
    tasks: tasksOf('ingest > validate > publish'),
    schedule: { cron: '0 2 * * *' },
    alerts: [{ events: ['run_failed'], to: ['hook'] }],
  };
  const extra = {
    rules: { paid: { constraint: 'amount <> 0', tags: ['money'] } },
    destinations: { hook: { webhook: '${secret.HOOK}' } },
  };
  await world.deploy(
    medallion({
      pipelines: { ingest: loads('bronze') + streams('silver', 'bronze', rules) + latest },
      jobs: { nightly },
      extra,
    }),
  );
  for (let id = 0; id < 8; id++) {
    world.deliver(`f${id}`, [
      [id, 1],
      [100 + id, 0],
    ]);
    await world.api.runGreen(id < 7 ? 'load' : 'nightly');
  }
  await world.api.ok('POST', '/upkeep', {});
  await world.api.ok('POST', '/tables/silver/quarantine/replay', {
    where: 'id = 100',
    set: { amount: '2' },
    reason: 'A "quote", a \\ and é\n',
  });
  await world.api.ok('POST', '/tables/bronze/retract', { file: 'f1.csv', reason: 'Wrong file' });
  await world.api.ok('POST', '/holds', { table: 'gold', reason: 'Audit' });
  await world.api.ok('POST', '/tokens', { name: 'guest', role: 'viewer' });
  world.deliver('debt', [[8, -99]]);
  await world.api.run('nightly');
}

/** What users can see, less the time of asking and what differs from place to place. */
async function answersOf({ api }: World) {
  const answers: Record<string, unknown> = {};
  for (const route of [
    '/runs?limit=2',
    '/runs?job=team',
    '/runs?job=item',
    '/rules',
    '/pipelines',
    '/holds',
    '/tokens',
    '/erasures',
    '/backfills',
    '/tables/silver/versions',
    '/tables/gold/evidence',
  ])
    answers[route] = JSON.parse(
      JSON.stringify(await api.ok('GET', route), (key, value) => (key === 'generated_at' ? undefined : value)),
    );
  for (const table of [
    'bronze',
    'silver',
    'quarantine(silver)',
    'latest',
    'gold',
    'silver VERSION AS OF 2',
    'system.runs',
    'system.lineage',
  ])
    answers[table] = await api.rows(`SELECT * FROM ${table} ORDER BY ALL`);
  return answers;
}

async function expectToGoOn(world: World) {
  const [failed] = (await world.api.ok('GET', '/runs?limit=1')).items;
  world.deliver('after', [[9, 0]]);
  const repaired = await world.api.repair(failed, {
    waive: [{ rule: 'checked.in_credit', rows: 'accept' }],
    reason: 'Agreed',
  });
  expect([repaired.state, await world.api.values('gold')]).toEqual(['SUCCESS', [0, 2, 3, 4, 5, 6, 7, 8, 100]]);

  await change(world, 'bronze/correct', { where: 'id = 8', set: { amount: '8' } });
  await world.api.runGreen('nightly');
  expect(await world.api.rows('SELECT id, amount FROM gold WHERE id >= 8 ORDER BY id')).toEqual([
    [8, 8],
    [100, 2],
  ]);
  await change(world, 'silver/rewind', { version: 4 });
  expect(await world.api.values('silver')).toEqual([0, 2, 3, 4]);
  const erasure = await change(world, 'bronze/erase', { column: 'id', values: [3, 103] });
  await world.api.runGreen('nightly');
  expect(await world.api.values('gold')).toEqual([0, 2, 4, 5, 6, 7, 8]);
  await world.api.ok('DELETE', `/holds/${(await world.api.ok('GET', '/holds')).items[0].id}?reason=Over`);
  await world.api.ok('POST', '/upkeep', {});
  expect((await world.api.ok('GET', `/erasures/${erasure.id}`)).state).toBe('done');
}

inBothModes('a backup', (mode) => {
  it('is whole although a run is under way, and is restored only whole, and only into nothing', async () => {
    const world = await startWorld(await ProjectFolder.create(mode, TOKEN));
    world.api = new Api(world.api.url, 'admin');
    await liveALittle(world);
    await world.database.rows("UPDATE attempts SET worker = 'worker:1'");
    await world.database.rows("DELETE FROM events WHERE type = 'attempt_state_changed'");
    for (const ms of [1, 10, 20, 40, 80, 160]) {
      const request = { headers: { authorization: 'Bearer admin' }, signal: AbortSignal.timeout(ms) };
      await fetch(`${world.api.url}/api/v1/backup`, request).then(
        (answer) => answer.body?.cancel(),
        () => undefined,
      );
    }
    expect((await command(world, 'backup', world.folder.file('in/debt.csv'))).text).toContain('is no backup');
    const file = world.folder.file('all.tar');
    expect((await command(world, 'backup', file)).status).toBe(0);
    expect(statSync(file).mode & 0o777).toBe(0o600);
    const [whole, format] = [readFileSync(file), process.env.NEW_FORMAT];
    if (format) {
      const postgres = readFileSync(path.join(inject('scratch'), 'template/db/PG_VERSION'), 'utf8');
      writeFileSync(path.join(FORMATS, `${format}.tar.gz`), gzipSync(whole), { flag: 'wx' });
      writeFileSync(
        path.join(FORMATS, `${format}.json`),
        JSON.stringify({ postgres, answers: await answersOf(world) }),
      );
    }

    world.deliver('late', [[10, 500]]);
    const paused = world.pauseAt('before_commit', 'silver');
    const started = await world.api.start('nightly');
    const release = await paused;
    await command(world, 'backup', world.folder.file('midway.tar'));
    release();
    await world.api.finished(started);

    const folder = await emptyFolder(mode);
    const flipped = Buffer.from(whole);
    flipped.write('X', whole.indexOf('PAR1'));
    for (const damaged of [
      whole.subarray(0, whole.length >> 1),
      whole.subarray(0, whole.indexOf('checksums.json')),
      flipped,
      'No tar',
    ]) {
      folder.write({ 'damaged.tar': damaged });
      await expect(restore(folder, folder.file('damaged.tar'))).rejects.toMatchObject({ code: 'invalid_backup' });
    }
    await restore(folder, world.folder.file('midway.tar'));
    await expect(restore(folder, file)).rejects.toMatchObject({ code: 'not_empty' });
    const restored = await startWorld(folder);
    expect((await restored.api.finished(started)).state).toBe('SUCCESS');
    expect(await restored.api.values('gold')).toEqual(await world.api.values('gold'));
  });
});

inBothModes('a stored project', (mode) => {
  it.each(readdirSync(FORMATS).flatMap((name) => /^(\d+)\.json$/.exec(name)?.[1] ?? []))(
    'of format %s opens whole, and goes on',
    async (format) => {
      const { postgres, answers } = JSON.parse(readFileSync(path.join(FORMATS, `${format}.json`), 'utf8'));
      const folder = await emptyFolder(mode);
      folder.write({ 'old.tar': gunzipSync(readFileSync(path.join(FORMATS, `${format}.tar.gz`))) });
      await restore(folder, folder.file('old.tar'));
      // Another major version of PGlite's PostgreSQL could not open the folders that users have.
      if (mode === 'embedded') expect(readFileSync(folder.file('.tidegate/db/PG_VERSION'), 'utf8')).toBe(postgres);
      const world = await startWorld(folder);
      expect(await answersOf(world)).toMatchObject(answers);
      await expectToGoOn(world);
    },
  );
});
