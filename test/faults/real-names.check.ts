import { mkdirSync, symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { outcomes } from '../support/api.js';
import { amounts, badNight, example, files, gold, goodNight } from '../support/gate.example.js';
import { createDatabase } from '../support/project.folder.js';
import { projectFiles, tasksOf } from '../support/projects.js';
import { useWorld } from '../support/world.js';

describe('gates compare what names resolve to', () => {
  const world = useWorld('servers');
  const reading = (path: string) => example({ pipelines: { publish: gold(files(path)) } });
  const codeOfDeploy = async (project) =>
    (await world.api.request('PUT', '/projects/test', { files: projectFiles(project) })).body.code;

  test('another path to the files of a gated table is refused at deploy', async () => {
    world.deliver('1', [[1, 10]]);
    symlinkSync('in', world.folder.file('link'));
    mkdirSync(world.folder.file('farm'));
    symlinkSync('../in/1.csv', world.folder.file('farm/first.csv'));
    const absolute = (path: string) => world.folder.file(path).replaceAll("'", "\\'");
    for (const path of ['in', 'link', 'link/*.csv', 'link/1.csv', absolute('in'), 'farm'])
      expect([path, await codeOfDeploy(reading(path))]).toEqual([path, 'ungated_input']);

    world.deliver('1', [[1, 10]], 'other');
    expect(await codeOfDeploy(reading(absolute('other')))).toBeUndefined();
  });

  test('files that no gate holds are warned of, and a link that is made later fails the run', async () => {
    const { warnings } = await goodNight(world, reading('link'));
    expect(warnings).toMatchObject([{ code: 'unheld_input', message: expect.stringContaining('the files in link') }]);
    await badNight(world);
    symlinkSync('in', world.folder.file('link'));
    expect(outcomes(await world.api.run('nightly', { only: ['publish'] })).publish).toBe('ungated_input');
    expect(await amounts(world)).toEqual([]);
  });

  describe('an export', () => {
    const exporting = async (other: { connection: string; to: string }) => {
      const url = await createDatabase('template0');
      const connections = { bi: { postgres: url }, alias: { postgres: `${url}?application_name=other` } };
      const gated = { export: { table: 'bronze', connection: 'bi', to: 'public.sales' }, depends_on: ['validate'] };
      const jobs = {
        nightly: { tasks: { ...tasksOf('ingest > validate > publish'), gated } },
        quick: { tasks: { quick: { export: { table: 'bronze', ...other } } } },
      };
      await goodNight(world, example({ jobs, extra: { connections } }));
      await badNight(world);
      const { quick } = outcomes(await world.api.run('quick'));
      return [quick, await amounts(world, "read_postgres('bi', table => 'public.sales')")];
    };

    test.each(['sales', 'SALES', 'public."sales"'])(
      'to %s is behind the gates of the export to public.sales',
      async (to) => {
        expect(await exporting({ connection: 'bi', to })).toEqual(['SUCCESS', [10]]);
      },
    );

    test('through another URL fails where the server says that it is the same table', async () => {
      expect(await exporting({ connection: 'alias', to: 'sales' })).toEqual(['ungated_input', [10]]);
    });
  });

  describe('a plain view behind a gate', () => {
    const publish = 'CREATE VIEW gold AS SELECT id, amount FROM bronze;';

    test('shows what last passed, to queries and to conditions, even after the gate was edited', async () => {
      const jobs = { peek: { tasks: { any_bad: { condition: 'SELECT count_if(amount < 0) > 0 FROM gold' } } } };
      const project = example({ pipelines: { publish }, jobs });
      await goodNight(world, project);
      await badNight(world);
      expect(await amounts(world)).toEqual([10]);
      expect(await world.api.rows('SELECT (SELECT count(*) FROM gold), count(*) FROM bronze')).toEqual([[1, 2]]);
      expect((await world.api.runGreen('peek')).tasks[0].outcome).toBe(false);

      project.pipelines.validate = project.pipelines.validate!.replace('low > 0', 'low > 1');
      await world.deploy(project);
      expect(await amounts(world)).toEqual([10]);
    });

    test('gives no rejected rows to a pipeline that is behind no gate', async () => {
      const extract = 'CREATE MATERIALIZED VIEW extract AS SELECT * FROM gold;';
      const { warnings } = await goodNight(
        world,
        example({ pipelines: { publish, extract }, jobs: { other: 'extract' } }),
      );
      expect(warnings).toMatchObject([{ code: 'ungated_view' }]);
      await world.api.runGreen('other');
      await badNight(world);
      expect(outcomes(await world.api.run('other'))).toEqual({ extract: 'ungated_input' });
      expect(await amounts(world, 'extract')).toEqual([10]);
    });

    test("can't be read where it goes to the files itself", async () => {
      const direct = `CREATE VIEW gold AS SELECT * FROM ${files('in')};`;
      const { warnings } = await goodNight(world, example({ pipelines: { publish: direct } }));
      expect(warnings).toMatchObject([{ code: 'ungated_view' }]);
      expect((await world.api.request('POST', '/query', { sql: 'SELECT * FROM gold' })).body.code).toBe(
        'ungated_input',
      );
    });
  });
});
