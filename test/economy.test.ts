import { readFileSync, statSync, utimesSync } from 'node:fs';
import pg from 'pg';
import { expect, it, onTestFinished } from 'vitest';
import { flowOf, outcomes, violations } from './support/api.js';
import { hasServers, inEachMode, ProjectFolder } from './support/project.folder.js';
import { copies, loads, medallion, tasksOf } from './support/projects.js';
import { startWorld, useWorld } from './support/world.js';

inEachMode('a materialized view', (mode) => {
  const world = useWorld(mode);
  const versionsOf = (run) =>
    Object.fromEntries(
      run.tasks.flatMap(({ flows }) => flows).map(({ dataset, version }) => [dataset.slice(13), version]),
    );

  it('is computed again only when an input, a rule, a parameter or its SQL has changed', async () => {
    const deploy = (least: number, plus = '') =>
      world.deploy({
        pipelines: {
          p: `${loads('bronze')} CREATE VIEW seen AS SELECT id${plus} AS id, amount FROM bronze;
            ${copies('gold', 'seen WHERE id <> :skip', "(EXPECT ALL RULES ('t') ON VIOLATION DROP ROW)")}
            ${copies('rates', "read_files('rates', format => 'csv')")}`,
        },
        jobs: { job: { parameters: { skip: '0', unused: '' }, tasks: tasksOf('p') } },
        extra: { rules: { large: { constraint: `amount > ${least}`, tags: ['t'] } } },
      });
    const run = async (body = {}) => {
      const { gold, rates } = versionsOf(await world.api.runGreen('job', body));
      return [gold, rates];
    };
    await deploy(1);
    world.deliver('a', [
      [1, 1],
      [2, 5],
    ]);
    world.deliver('a', [[1, 1]], 'rates');
    utimesSync(world.folder.file('rates/a.csv'), 1000, 1000);
    expect(await run()).toEqual([0, 0]);

    const idle = flowOf(await world.api.runGreen('job', { parameters: { unused: 'x' } }), 'gold');
    expect([idle.version, idle.rows_dropped, violations(idle)]).toEqual([null, 1, { large: 1 }]);
    expect(idle.notes).toEqual([expect.stringMatching(/^Not computed again.*version 0/)]);

    world.deliver('b', [[3, 7]]);
    expect(await run()).toEqual([1, null]);
    // As from an archive whose files all have one date.
    const { mtime } = statSync(world.folder.file('rates/a.csv'));
    world.deliver('a', [[1, 2]], 'rates');
    utimesSync(world.folder.file('rates/a.csv'), mtime, mtime);
    expect(await run()).toEqual([null, 1]);
    expect(await run({ parameters: { skip: '2' } })).toEqual([2, null]);
    expect(await run()).toEqual([3, null]);
    await deploy(6);
    expect(await run()).toEqual([4, null]);
    await deploy(6, ' + 10');
    expect(await run()).toEqual([5, null]);
    expect(await run({ full_refresh: ['rates'] })).toEqual([null, 2]);
    expect(await world.api.values('gold')).toEqual([13]);
  });

  it('is computed every time where it, a view or a rule reads the clock, and a failed one fails again', async () => {
    const views = {
      stamp: copies('stamp', '(SELECT now() AS at)'),
      filter: `CREATE VIEW recent AS SELECT 1 AS n WHERE EXISTS (SELECT 1 WHERE unix_timestamp() > 0); ${copies('filter', 'recent')}`,
      rule: copies('rule', 'range(1)', "(CONSTRAINT r EXPECT (current_date() > DATE '2000-01-01'))"),
      lot: copies('lot', '(SELECT sum(id) FILTER (WHERE rand() < 2) AS n FROM range(3))'),
      log: copies('log', '(SELECT count(*) AS n FROM system.runs)'),
      steady: copies('steady', "(SELECT unix_timestamp('2020-01-01 00:00:00') AS n)"),
      broken: copies('broken', 'range(1)', '(CONSTRAINT r EXPECT (id > 0) ON VIOLATION FAIL UPDATE)'),
    };
    await world.deploy({ pipelines: views, jobs: { job: Object.keys(views).join() } });
    await world.api.run('job');
    const again = await world.api.run('job');
    expect(versionsOf(again)).toEqual({ stamp: 1, filter: 1, rule: 1, lot: 1, log: 1, steady: null, broken: null });
    expect(outcomes(again)).toMatchObject({ steady: 'SUCCESS', broken: 'validation_failed' });
  });

  it('commits nothing of a transaction in which a statement fails that nobody waited for', async () => {
    const work = world.database.transaction(async (sql) => {
      await sql.write("INSERT INTO duties VALUES ('twice', now())");
      await sql.write("INSERT INTO duties VALUES ('twice', now())");
    });
    await expect(work).rejects.toMatchObject({ code: '23505' });
    expect(await world.database.rows('SELECT * FROM duties')).toEqual([]);
  });
});

it.skipIf(!hasServers)('goes on with its prepared statements after a newer release has added a column', async () => {
  const world = await startWorld(await ProjectFolder.create('servers'));
  await world.deploy(medallion());
  const read = () => world.database.rows('SELECT * FROM revisions WHERE number = $1', [1]);
  await Promise.all(Array.from({ length: 20 }, read));
  const client = new pg.Client(world.folder.env.TIDEGATE_DATABASE_URL);
  await client.connect();
  onTestFinished(() => client.end());
  await client.query('ALTER TABLE revisions ADD extra integer DEFAULT 7');
  expect(await read()).toMatchObject([{ extra: 7 }]);
});

it('loads no server code for --help', async () => {
  const folder = await ProjectFolder.create('embedded');
  folder.write({
    'hooks.mjs': `import { appendFileSync } from 'node:fs';
      export const load = (url, context, next) => (appendFileSync('loaded', url + '\\n'), next(url, context));`,
    'spy.mjs': "import { register } from 'node:module'; register('./hooks.mjs', import.meta.url);",
  });
  expect((await folder.cli(['--help'], { NODE_OPTIONS: '--import ./spy.mjs' })).stdout).toContain('Usage');
  const loaded = readFileSync(folder.file('loaded'), 'utf8')
    .split('\n')
    .filter((url) => url.startsWith('file:'));
  const code = loaded.map((url) => readFileSync(new URL(url), 'utf8')).join();
  expect([
    code.includes('--full-refresh'),
    /NestFactory|DuckDBInstance|PGlite|bullmq|pg_advisory/.exec(code)?.[0],
  ]).toEqual([true, undefined]);
});
