import { readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, it } from 'vitest';
import { attemptCounts, flowOf, outcomes, violations } from './support/api.js';
import { command } from './support/command.js';
import { hasShared, inEachMode, SHARED } from './support/project.folder.js';
import { copies, loads, medallion, streams, tasksOf } from './support/projects.js';
import { useWorld } from './support/world.js';

const DROP = 'CONSTRAINT positive EXPECT (amount > 0) ON VIOLATION DROP ROW';
const HOOK = { destinations: { hook: { webhook: '${secret.UNSET}' } } };
const waive = (rule: string, rows: string) => ({ waive: [{ rule, rows }], reason: 'ticket 7' });

/** So many rows from an id on, of which the first are bad. */
const rows = (count: number, bad: number, from = 0) =>
  Array.from({ length: count }, (_, index): [number, number] => [from + index, index < bad ? -1 : 1]);

inEachMode('rules', (mode) => {
  const world = useWorld(mode);
  const job = { tasks: tasksOf('p'), alerts: [{ events: ['quality_warning', 'validation_failed'], to: ['hook'] }] };
  const deploy = (p: string, extra = {}) =>
    world.deploy({ pipelines: { p }, jobs: { job }, extra: { ...HOOK, ...extra } });
  let files = 0;
  const load = (delivery: [number, number | string][]) => {
    world.deliver(`f${files++}`, delivery);
    return world.api.run('job');
  };
  const statuses = (run, table = 't') => flowOf(run, table).expectations.map(({ status }) => status);

  it('lets 10 of 1,000 pass, warns at 11 and 50, and fails at 51', async () => {
    await deploy(loads('t', 'in', `(${DROP} WARN ABOVE 1 PERCENT FAIL ABOVE 5 PERCENT)`));
    const seen: unknown[] = [];
    for (const bad of [10, 11, 50, 51]) {
      const run = await load(rows(1000, bad));
      seen.push([run.state, ...statuses(run), flowOf(run, 't').offending_rows?.rows.length]);
    }
    expect(seen).toEqual([
      ['SUCCESS', 'violated', undefined],
      ['SUCCESS', 'warning', undefined],
      ['SUCCESS', 'warning', undefined],
      ['FAILED', 'failed', 51],
    ]);
    expect((await world.alerts()).map(({ event, violations: [{ failed }] }) => [event, failed])).toEqual([
      ['quality_warning', 11],
      ['quality_warning', 50],
      ['validation_failed', 51],
    ]);
    expect(await world.api.rows('SELECT (SELECT count(*) FROM t), (SELECT count(*) FROM quarantine(t))')).toEqual([
      [2929, 71],
    ]);
  });

  it('warns once while a rule stays as bad, and anew once it has been fine', async () => {
    await deploy(loads('t', 'in', 'CONSTRAINT positive EXPECT (amount > 0) WARN ABOVE 1 ROWS'));
    for (const bad of [2, 3, 1, 2]) await load(rows(10, bad));
    expect((await world.alerts()).map(({ violations: [{ failed }] }) => failed)).toEqual([2, 2]);
  });

  it('keeps the warning of a batch whose worker dies after the commit', async () => {
    await deploy(loads('t', 'in', `(${DROP} WARN ABOVE 0 ROWS)`));
    world.deliver('a', rows(2, 1));
    const paused = world.pauseAt('after_commit', 't');
    const started = await world.api.start('job');
    await paused;
    await world.expireLeases();
    const run = await world.api.finished(started);
    expect([run.state, attemptCounts(run), await world.api.values('t')]).toEqual(['SUCCESS', { p: 2 }, [1]]);
    expect(await world.alerts()).toMatchObject([
      { event: 'quality_warning', dataset: 'main.default.t', run_id: run.id },
    ]);
  });

  it('counts 0, gives no NaN and fires no threshold for a batch with no rows', async () => {
    const rules = `(${DROP} WARN ABOVE 0 PERCENT FAIL ABOVE 0 ROWS,
      CONSTRAINT share EXPECT ((SELECT count_if(amount < 0) / count(*) FROM stream) < 0.5) ON VIOLATION FAIL UPDATE,
      CONSTRAINT single EXPECT UNIQUE (id))`;
    await deploy(loads('t', 'in', rules) + copies('v', 't', rules));
    const run = await load([]);
    const nothing = { status: 'not_evaluated', passed: 0, failed: 0 };
    for (const table of ['t', 'v'])
      expect(flowOf(run, table)).toMatchObject({ state: 'SUCCESS', expectations: [nothing, nothing, nothing] });
    expect([await world.alerts(), (await world.api.ok('GET', '/quality/pass-rates')).items]).toEqual([[], []]);
  });

  it("judges a dataset's only rule where that is on the whole batch, and not on earlier batches", async () => {
    await deploy(
      loads(
        't',
        'in',
        'CONSTRAINT few EXPECT ((SELECT COUNT() FROM stream WHERE amount < 0) / (SELECT COUNT() FROM stream) < 0.05) ON VIOLATION FAIL UPDATE',
      ),
    );
    expect(statuses(await load(rows(1000, 49)))).toEqual(['passed']);
    expect(flowOf(await load(rows(20, 1)), 't')).toMatchObject({
      state: 'FAILED',
      offending_rows: null,
      expectations: [{ scope: 'batch', failed: 20 }],
    });
  });

  it('compares each row with its batch, as it was before drops', async () => {
    await deploy(
      loads(
        't',
        'in',
        `(${DROP}, CONSTRAINT above EXPECT (amount > (SELECT avg(s.amount) FROM stream s)) ON VIOLATION DROP ROW)`,
      ),
    );
    await load([
      [1, -90],
      [2, 5],
      [3, 10],
    ]);
    expect(await world.api.values('t')).toEqual([2, 3]);
  });

  it('keeps the first row of each key that is kept at all, across batches, with NULL as a key', async () => {
    await deploy(loads('t', 'in', `(CONSTRAINT single EXPECT UNIQUE (id) ON VIOLATION DROP ROW, ${DROP})`));
    const first = await load([
      [1, 10],
      [2, -1],
      [1, 11],
      [2, 20],
      ['' as any, 30],
      ['' as any, 31],
    ]);
    await load([
      [3, 40],
      [2, 21],
      ['' as any, 32],
    ]);
    expect(violations(flowOf(first, 't'))).toEqual({ single: 2, positive: 1 });
    expect(await world.api.values('t', 'amount')).toEqual([10, 20, 30, 40]);
    await world.api.runGreen('job', { full_refresh: true });
    expect(await world.api.values('t', 'amount')).toEqual([10, 20, 30, 40]);
  });

  it('keeps the first of each key in a batch that many threads read', async () => {
    const from = '(SELECT id % 1000 AS key, id FROM range(400000))';
    await deploy(copies('t', from, 'CONSTRAINT single EXPECT UNIQUE (key) ON VIOLATION DROP ROW'));
    await world.api.runGreen('job');
    expect(await world.api.rows('SELECT count(*), max(id) FROM t')).toEqual([[1000, 999]]);
  });

  it('counts AT LEAST over the run and its repairs, and fails a night with nothing new', async () => {
    const arrived = (count: number) => `CONSTRAINT arrived EXPECT AT LEAST ${count} ROWS ON VIOLATION FAIL UPDATE`;
    await deploy(loads('bronze', 'in', arrived(2)) + streams('t', 'bronze', arrived(3)));
    const run = await load(rows(2, 0));
    expect(flowOf(run, 't').error.message).toBe(
      't broke arrived, with 2 rows in this run, so nothing was written to it.',
    );
    world.deliver('late', rows(1, 0, 2));
    expect((await world.api.repair(run)).state).toBe('SUCCESS');

    const empty = await world.api.run('job');
    expect(statuses(empty, 'bronze')).toEqual(['failed']);
    expect(statuses(await world.api.repair(empty, waive('bronze.arrived', 'accept')), 'bronze')).toEqual(['waived']);
    expect(statuses(await world.api.run('job'), 'bronze')).toEqual(['failed']);
  });

  it("waives a threshold for its own stretch, which doesn't thin out the bad rows after it", async () => {
    await deploy(loads('t', 'in', `(${DROP} FAIL ABOVE 5 PERCENT)`));
    const monday = await load(rows(100, 20));
    const tuesday = await load(rows(100, 7, 100));
    expect(flowOf(await world.api.repair(monday, waive('t.positive', 'quarantine')), 't').expectations).toMatchObject([
      { status: 'failed', waived: 20 },
    ]);
    const flow = flowOf(await world.api.repair(tuesday, waive('t.positive', 'accept')), 't');
    expect(flow).toMatchObject({ rows_written: 200, expectations: [{ status: 'waived', dropped: 0 }] });
  });

  it("doesn't let later runs thin out a rejected stretch, nor count its rows twice", async () => {
    await deploy(loads('t', 'in', `(${DROP} FAIL ABOVE 5 PERCENT)`));
    const first = await load(rows(100, 20));
    const later = await load(rows(900, 0, 100));
    expect(flowOf(later, 't').error.message).toContain('on 20 of 100 rows (20%, above 5%)');
    expect(flowOf(later, 't').error.message).toContain(`What the run ${first.id} brought`);
    expect((await world.api.repair(later, waive('t.positive', 'quarantine'))).state).toBe('SUCCESS');
    expect((await world.api.ok('GET', '/quality/pass-rates')).items).toMatchObject([{ passed: 980, failed: 20 }]);
  });

  it('waives a rule on the whole batch for that very batch, and not for a part of it', async () => {
    const view = (count: number) =>
      copies(
        't',
        `range(${count})`,
        'CONSTRAINT many EXPECT ((SELECT count(*) FROM stream) > 9) ON VIOLATION FAIL UPDATE',
      );
    await deploy(view(9));
    expect((await world.api.repair(await world.api.run('job'), waive('t.many', 'accept'))).state).toBe('SUCCESS');
    await deploy(view(2));
    expect(statuses(await world.api.run('job'))).toEqual(['failed']);
  });

  it('keeps the waiver of one delivery, where the repair brings another that needs its own', async () => {
    await deploy(
      loads('t', 'in', '(CONSTRAINT mean EXPECT ((SELECT avg(amount) FROM stream) > 0) ON VIOLATION FAIL UPDATE)'),
    );
    const run = await load(rows(5, 5));
    world.deliver('late', rows(2, 2, 5));
    expect((await world.api.repair(run, waive('t.mean', 'accept'))).state).toBe('FAILED');
    const repaired = await world.api.repair(run, waive('t.mean', 'accept'));
    expect(flowOf(repaired, 't')).toMatchObject({ state: 'SUCCESS', rows_written: 7 });
  });

  it('judges 500 rules, each with its own counts', async () => {
    const many = Array.from(
      { length: 500 },
      (_, n) => `CONSTRAINT r${n} EXPECT (id >= ${n}) ON VIOLATION DROP ROW FAIL ABOVE 99 PERCENT`,
    );
    await deploy(copies('t', 'range(600)', many.join(' ')));
    const flow = flowOf(await world.api.runGreen('job'), 't');
    expect([flow.rows_written, flow.expectations.map(({ failed }) => failed)]).toEqual([101, many.map((_, n) => n)]);
  });

  it.skipIf(!hasShared)("passes the taxis' January, and fails February at 1,579 of 10,000", async () => {
    const read = (file: string) => readFileSync(path.join(SHARED, 'taxi', file), 'utf8');
    const sql = read('project/pipelines/ingest.sql').replace(
      '(passenger_count > 0) ON VIOLATION DROP ROW',
      '$& FAIL ABOVE 5 PERCENT',
    );
    await deploy(sql, { variables: { landing: 'landing' } });
    world.folder.write({ 'landing/trips/01.csv': read('data/yellow_tripdata_sample_2019-01.csv') });
    await world.api.runGreen('job');
    world.folder.write({ 'landing/trips/02.csv': read('data/yellow_tripdata_sample_2019-02.csv') });
    expect(flowOf(await world.api.run('job'), 'silver_trips').error.message).toContain(
      'has_passengers on 1,579 of 10,000 rows (15.79%, above 5%)',
    );
  });

  const BY_TAG = "(EXPECT ALL RULES ('valid') ON VIOLATION DROP ROW)";
  const putRule = (constraint: string, reason = 'why') =>
    world.api.ok('PUT', `/rules/floor?reason=${reason}`, { constraint, tags: ['valid'] });

  it('applies a change to the catalog in the next run, and records each version, who made it, and where it was used', async () => {
    await putRule('amount > 0', 'first');
    await deploy(loads('t', 'in', BY_TAG), { rules: { has_id: { constraint: 'id IS NOT NULL', tags: 'valid' } } });
    const before = await load([[1, 5]]);
    await putRule('amount > 9', 'second');
    await world.api.ok(
      'PUT',
      '/rules/floor',
      await world.api.ok('GET', '/rules/floor').then(({ dimension, ...rule }) => rule),
    );
    const after = await load([[2, 5]]);

    expect(
      [before, after].map((run) =>
        flowOf(run, 't').expectations.map(({ name, version, failed }) => [name, version, failed]),
      ),
    ).toEqual([
      [
        ['floor', 1, 0],
        ['has_id', 1, 0],
      ],
      [
        ['floor', 2, 1],
        ['has_id', 1, 0],
      ],
    ]);
    expect((await world.api.ok('GET', '/rules/floor/versions')).items).toMatchObject([
      { version: 2, constraint: 'amount > 9', reason: 'second', changed_by: expect.stringMatching(/^local:/) },
      { version: 1, constraint: 'amount > 0', reason: 'first', removed_at: null },
    ]);
    expect((await world.api.ok('GET', '/rules')).items).toMatchObject([
      { name: 'floor', project: null, used_by: [{ pipeline: 'p', dataset: 'main.default.t', action: 'drop' }] },
      { name: 'has_id', project: 'test', dimension: 'completeness' },
    ]);
  });

  it('refuses a change to the catalog that would break a pipeline, or leave a tag empty', async () => {
    await putRule('amount > 0');
    await deploy(loads('t', 'in', BY_TAG));
    const code = async (method: string, body?: object) =>
      (await world.api.request(method, '/rules/floor', body)).body.code;
    expect([
      await code('PUT', { constraint: 'amuont > 0', tags: ['valid'] }),
      await code('PUT', { constraint: 'true) OR (true', tags: ['valid'] }),
      await code('PUT', { constraint: 'amount > 0', tags: ['other'] }),
      await code('DELETE'),
    ]).toEqual(['unknown_column', 'syntax_error', 'unknown_tag', 'unknown_tag']);
  });

  it("ends a gate's pass when one of its catalog rules changes", async () => {
    await putRule('amount > 0');
    await world.deploy(
      medallion({
        pipelines: { validate: copies('checked', 'bronze', "EXPECT ALL RULES ('valid') FAIL ABOVE 0 ROWS") },
      }),
    );
    world.deliver('a', [[1, 5]]);
    await world.api.runGreen('nightly');
    await putRule('amount > 9');
    expect(outcomes(await world.api.run('report'))).toEqual({ publish: 'gate_not_passed' });
  });

  it('tries a rule as it stands in the folder, on the table and its quarantine, and changes nothing', async () => {
    const project = (constraint: string) => ({
      'tidegate.yml': `name: test\nrules: { floor: { constraint: ${constraint}, tags: [valid] } }\njobs: { job: { tasks: { p: { pipeline: p } } } }`,
      'pipelines/p.sql': loads('t', 'in', BY_TAG),
    });
    await world.api.ok('PUT', '/projects/test', { files: project('amount > 0') });
    await load([
      [1, -5],
      [2, 0],
      [3, 5],
      [4, 50],
    ]);
    world.folder.write(project('amount BETWEEN 0 AND 10'));
    const { stdout } = await command(world, 'rules', 'try', 'floor', '--json');
    expect(JSON.parse(stdout).tables).toMatchObject([
      { rows: 2, failed: 1, quarantined: 2, quarantined_failed: 1, sample: { rows: [[4, 50]] } },
    ]);
    expect([
      (await world.api.ok('GET', '/rules/floor')).version,
      (await world.api.ok('GET', '/tables/t')).version,
    ]).toEqual([1, 0]);
  });

  it('places an error in a TypeScript pipeline in the TypeScript, and lets no server take one', async () => {
    const check = async (script: string) => {
      world.folder.write({
        'tidegate.yml': 'name: test\nrules: { floor: { constraint: id > 0, tags: [valid] } }',
        'pipelines/shared.ts': "export const own = { 'odd `name': \"id <> 7 -- it's unlucky\" };",
        'pipelines/p.ts': `import { getRules, materializedView } from 'tidegate';\nimport { own } from './shared.js';\n${script}`,
      });
      return (await command(world, 'check')).text.split('\n')[0];
    };
    const view = "materializedView('t', 'SELECT * FROM range(9)', { comment: \"it's\" })";
    expect(
      await check(`${view}.expectAllOrDrop({ ...own, ...getRules('valid') }, { failAbove: '2 rows' });`),
    ).toContain('is valid: 1 pipeline');
    expect(await check(`${view}\n  .expect('r', 'id > amuont');`)).toMatch(
      /^pipelines\/p.ts:4:22: error: There is no column "amuont"/,
    );
    expect(await check(`${view}\n  .expect('r', 'id > 0', { warnAbove: 5 });`)).toMatch(
      /^pipelines\/p.ts:4:\d+: error: The threshold 5 needs its unit/,
    );
    expect(await check('const = 1;')).toMatch(/^pipelines\/p.ts:3:7: error: /);
    const sent = await world.api.request('PUT', '/projects/test', {
      files: { 'tidegate.yml': 'name: test', 'pipelines/p.ts': '' },
    });
    expect(sent.body.detail).toContain('Servers never run TypeScript');
  });
});
