import { describe, expect, it } from 'vitest';
import { Api, outcomes, taskOf } from '../support/api.js';
import { command } from '../support/command.js';
import { badNight, example, goodNight, loader, waive } from '../support/gate.example.js';
import { hasServers } from '../support/project.folder.js';
import { projectFiles, type ProjectSpec, tasksOf } from '../support/projects.js';
import { useWorld } from '../support/world.js';

const world = useWorld(
  hasServers ? 'servers' : 'embedded',
  { allowCommands: true },
  { TIDEGATE_SECRET_KEY: 'hunter2hunter2' },
);
const SHOWS = { show: 'CREATE MATERIALIZED VIEW shown AS SELECT :a AS a, :b AS b;' };
const writes = (json: string) => ['sh', '-c', 'printf %s "$0" > "$TIDEGATE_VALUES"', json];
const job = (tasks: object, more = {}): ProjectSpec => ({ pipelines: SHOWS, jobs: { job: { tasks, ...more } } });
const check = async (project: ProjectSpec) => {
  const { body } = await world.api.request('PUT', '/projects/test?dry_run=true', { files: projectFiles(project) });
  return (body.problems ?? body.warnings).map(({ message }) => message).join('\n');
};

describe("a task's own parameters", () => {
  it("win over the run's, for that task alone", async () => {
    const tasks = {
      show: { pipeline: 'show', parameters: { a: 'own', b: 2 } },
      ask: { condition: ":a = 'given'" },
      print: { command: ['printenv', 'TIDEGATE_PARAM_C'], parameters: { c: 'own too' } },
    };
    await world.deploy(job(tasks, { parameters: { a: 'default' } }));
    const run = await world.api.runGreen('job', { parameters: { a: 'given' } });
    expect([await world.api.rows('SELECT * FROM shown'), taskOf(run, 'ask').outcome]).toEqual([[['own', '2']], true]);
    expect((await world.api.ok('GET', `/runs/${run.id}/tasks/print/logs`)).items[0].text).toBe('own too\n');
    expect(
      (
        await world.api.ok('POST', '/projects/test/preview', {
          files: projectFiles(job(tasks, { parameters: { a: 'default' } })),
          table: 'shown',
        })
      ).rows,
    ).toEqual([['own', '2']]);
  });

  it('are those that a waiver counts for', async () => {
    const validate =
      'CREATE MATERIALIZED VIEW checks (CONSTRAINT ok EXPECT (amount > least) ON VIOLATION FAIL UPDATE) AS SELECT *, CAST(:least AS INT) AS least FROM bronze;';
    const tasks = {
      ...tasksOf('ingest'),
      validate: { pipeline: 'validate', parameters: { least: 50 }, depends_on: ['ingest'] },
    };
    await world.deploy({
      pipelines: { ingest: loader('bronze'), validate },
      jobs: { job: { parameters: { least: 0 }, tasks } },
    });
    world.deliver('1', [[1, 10]]);
    const run = await world.api.run('job');
    expect([run.state, (await world.api.repair(run, waive('checks.ok', 'accept'))).state]).toEqual([
      'FAILED',
      'SUCCESS',
    ]);
  });

  it('get a warning where the SQL has no use for them, and are refused as run_date', async () => {
    expect(await check(job({ show: { pipeline: 'show', parameters: { a: 1, b: 1, c: 1 } } }))).toContain(
      'since the SQL of show has no :c',
    );
    expect(await check(job({ show: { pipeline: 'show', parameters: { a: 1, b: 1, run_date: 1 } } }))).toContain(
      "which is the run's",
    );
  });
});

describe("a task's values", () => {
  const using = (a: string, b = '') => ({ pipeline: 'show', parameters: { a, b }, depends_on: ['give'] });

  it('go from a command to later tasks as text, whatever they hold', async () => {
    const text = "'); DROP TABLE x; {{tasks.give.values.n}} $& hunter2hunter2";
    const give = { command: writes(JSON.stringify({ text, n: 12, list: [1, 'a'] })) };
    await world.deploy(
      job({
        give,
        show: using('{{tasks.give.values.text}}', 'n={{ tasks.give.values.n }} {{tasks.give.values.list}}'),
      }),
    );
    const run = await world.api.runGreen('job');
    expect(await world.api.rows('SELECT * FROM shown')).toEqual([
      [text.replace('hunter2hunter2', '***'), 'n=12 [1,"a"]'],
    ]);
    expect((await command(world, 'runs', run.id)).stdout).toContain('Handed on: text=');
    const viewer = new Api(world.api.url, (await world.api.ok('POST', '/tokens', { name: 'v', role: 'viewer' })).token);
    expect(taskOf(await viewer.ok('GET', `/runs/${run.id}`), 'give').values).toBeNull();
  });

  it('come from a query at the version that its gate passed, and can be the list of a for_each', async () => {
    const tasks = {
      give: { values: 'SELECT min(amount) AS low, collect_list(id) AS ids FROM bronze', behind: ['validate'] },
      each: {
        job: 'inner',
        for_each: { a: '{{tasks.give.values.ids}}' },
        parameters: { b: '{{tasks.give.values.low}}' },
        depends_on: ['give'],
      },
    };
    await goodNight(
      world,
      example({
        pipelines: SHOWS,
        jobs: { job: { tasks }, inner: { parameters: { a: '', b: '' }, tasks: tasksOf('show') } },
      }),
    );
    await badNight(world);
    expect(taskOf(await world.api.runGreen('job'), 'give').values).toEqual({ low: '10', ids: '[1]' });
    expect(await world.api.rows('SELECT * FROM shown')).toEqual([['1', '10']]);
  });

  it('are kept for a repair that does not run their task again', async () => {
    await world.deploy(job({ give: { values: 'SELECT uuid() AS id' }, show: using('{{tasks.give.values.id}}') }));
    world.crashAt('before_commit', 'shown');
    const run = await world.api.repair(await world.api.run('job'));
    expect(await world.api.values('shown', 'a')).toEqual([taskOf(run, 'give').values.id]);
    expect(taskOf(run, 'give').attempts).toHaveLength(1);
  });

  it('fail the task that needs a missing one, with advice that works', async () => {
    await world.deploy(job({ give: { values: 'SELECT 1 AS n' }, show: using('{{tasks.give.values.n}}') }));
    const run = await world.api.run('job', { only: ['show'] });
    expect(taskOf(run, 'show').error).toMatchObject({
      code: 'unknown_value',
      message: expect.stringContaining(`tidegate repair ${run.id} --task give`),
    });
    expect((await world.api.repair(run, { tasks: ['give'] })).state).toBe('SUCCESS');
  });

  it.each([
    [{ command: writes('{"m": 1}') }, { show: 'unknown_value' }],
    [{ values: 'SELECT NULL AS n' }, { show: 'unknown_value' }],
    [{ command: writes('n=1') }, { give: 'invalid_value' }],
    [{ command: writes('{"n": 12345678901234567890}') }, { give: 'invalid_value' }],
    [{ values: "SELECT repeat('x', 70000) AS n" }, { give: 'invalid_value' }],
    [{ values: 'SELECT id AS n FROM range(2)' }, { give: 'invalid_value' }],
  ])('fail for %j', async (give, expected) => {
    await world.deploy(job({ give, show: using('{{tasks.give.values.n}}') }));
    expect(outcomes(await world.api.run('job'))).toMatchObject(expected);
  });

  it('are refused where they could never be there', async () => {
    const give = { values: 'SELECT 1 AS n' };
    expect(await check(job({ give, show: { ...using('{{tasks.give.values.n}}'), depends_on: [] } }))).toContain(
      "doesn't wait for it",
    );
    expect(await check(job({ give: { condition: 'true' }, show: using('{{tasks.give.values.n}}') }))).toContain(
      'hands on none',
    );
    expect(await check(job({ give, show: using('{{tasks.gve.values.n}}') }))).toContain('Did you mean "give"?');
    expect(await check(job({ give, show: using('{{tasks.give.n}}') }))).toContain('{{tasks.TASK.values.NAME}}');
  });

  it.each([
    ['command', { command: ['echo', '{{tasks.give.values.n}}'] }],
    ['env', { command: ['env'], env: { N: '{{tasks.give.values.n}}' } }],
    ['condition', { condition: "'{{tasks.give.values.n}}' = '1'" }],
    ['parameters', { job: 'inner', parameters: { a: '{{tasks.give.value.n}}' } }],
  ])('get a warning under %s, where they would stay text', async (key, task) => {
    const tasks = { give: { values: 'SELECT 1 AS n' }, take: { ...task, depends_on: ['give'] } };
    const inner = { parameters: { a: '' }, tasks: { ask: { condition: ":a = ''" } } };
    const { warnings } = await world.deploy({ pipelines: {}, jobs: { job: { tasks }, inner } });
    expect(warnings).toMatchObject([{ code: 'no_effect', message: expect.stringContaining(`under "${key}"`) }]);
  });
});

describe('a job', () => {
  const tasks = { ask: { condition: 'true' } };
  const namesOf = async (route: string) => (await world.api.ok('GET', route)).items.map(({ name }) => name);

  it('is paused by its first deploy, and by no later one', async () => {
    await world.deploy(job(tasks, { paused: true }));
    expect(await namesOf('/jobs?paused=true')).toEqual(['job']);
    await world.api.ok('POST', '/jobs/job/resume', {});
    await world.deploy(job(tasks, { paused: true, description: 'Edited' }));
    await world.deploy(job(tasks));
    expect((await world.deploy(job(tasks, { paused: true }))).warnings).toMatchObject([
      { message: expect.stringContaining('tidegate pause job') },
    ]);
    expect(await namesOf('/jobs?paused=true')).toEqual([]);
  });

  it('is found by its name, its description and its tags', async () => {
    await world.deploy({
      pipelines: {},
      jobs: {
        sales: { tasks, tags: ['finance', 'daily'], description: 'Revenue by shop' },
        stock: { tasks, tags: 'daily' },
        other: { tasks },
      },
    });
    expect([
      await namesOf('/jobs?search=REVENUE'),
      await namesOf('/jobs?tag=daily'),
      await namesOf('/jobs?tag=dai'),
    ]).toEqual([['sales'], ['sales', 'stock'], []]);
    expect(await world.api.ok('GET', '/overview?tag=daily&search=st')).toMatchObject({
      jobs: { items: [{ name: 'stock' }] },
      job_tags: [
        { tag: 'daily', jobs: 2 },
        { tag: 'finance', jobs: 1 },
      ],
    });
    expect((await command(world, 'jobs', '--tag', 'finance')).stdout).toMatch(
      /^job .* tags\nsales +by hand +finance, daily\n$/,
    );
  });
});
