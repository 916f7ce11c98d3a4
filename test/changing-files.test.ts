import { appendFileSync, readFileSync, renameSync, rmSync, utimesSync } from 'node:fs';
import { describe, expect, it, onTestFinished } from 'vitest';
import { flowOf, taskOf } from './support/api.js';
import { command } from './support/command.js';
import { rescued } from './support/files.js';
import { inEachMode } from './support/project.folder.js';
import { checks, copies, streams } from './support/projects.js';
import { useWorld } from './support/world.js';

const bronze = (options = '', rules = '') =>
  `CREATE STREAMING TABLE bronze ${rules} AS SELECT * FROM STREAM read_files('in', format => 'csv'${options && `, ${options}`});`;
const POSITIVE = '(CONSTRAINT positive EXPECT (amount > 0) ON VIOLATION DROP ROW)';

inEachMode('files that change', (mode) => {
  const world = useWorld(mode);
  const deploy = (sql: string) => world.deploy({ pipelines: { p: sql }, jobs: { job: 'p' } });
  const run = async (table = 'bronze') => flowOf(await world.api.runGreen('job'), table);
  const balance = async (table: string) => (await world.api.ok('GET', `/tables/${table}/evidence`)).tables[0].balance;

  it.each([
    ["on_change => 'replace'", [1, 3, 9]],
    ["on_change => 'append'", [1, 1, 2, 3, 9]],
    ['allowOverwrites => true', [1, 1, 2, 3, 9]],
  ])('follows %s, also downstream, and takes a touched file for no change', async (option, ids) => {
    await deploy(bronze(option) + streams('silver', 'bronze'));
    world.deliver('a', [
      [1, 1],
      [2, 1],
    ]);
    world.deliver('b', [[9, 1]]);
    await run();
    world.deliver('a', [
      [1, 1],
      [3, 10],
    ]);
    await run();
    utimesSync(world.folder.file('in/a.csv'), 5, 5);
    expect((await run()).version).toBeNull();
    expect([await world.api.values('bronze'), await world.api.values('silver')]).toEqual([ids, ids]);
  });

  it("frees the keys of a file that is swapped, and takes an emptied file's rows out", async () => {
    await deploy(bronze("on_change => 'replace'", '(CONSTRAINT one EXPECT UNIQUE (id) ON VIOLATION DROP ROW)'));
    for (const amount of [1, 20, 300]) {
      world.deliver('a', [[1, amount]]);
      await run();
      expect(await world.api.values('bronze', 'amount')).toEqual([amount]);
    }
    world.folder.write({ 'in/a.csv': '' });
    await run();
    expect([await world.api.values('bronze'), await balance('bronze')]).toMatchObject([
      [],
      { retracted: 3, adds_up: true },
    ]);
  });

  it('retracts a file, with all that came of it, through the gate and without the other files', async () => {
    await world.deploy({
      pipelines: {
        ingest:
          bronze() +
          `CREATE STREAMING TABLE silver ${POSITIVE} AS SELECT id, amount, part FROM STREAM(bronze) LATERAL VIEW explode(array(1)) AS part;`,
        validate: checks('checked', 'silver'),
        publish: streams('gold', 'silver') + copies('report', 'silver'),
      },
      jobs: { job: 'ingest > validate > publish' },
    });
    world.deliver('good', [
      [1, 1],
      [2, -1],
    ]);
    world.deliver('wrong', [
      [3, 1],
      [4, -1],
      [5, -2],
    ]);
    await run();
    await world.api.ok('POST', '/tables/silver/quarantine/replay', { where: 'id = 4', set: { amount: '7' } });
    await run();
    rmSync(world.folder.file('in/good.csv'));

    const retract = (...args: string[]) => command(world, 'retract', 'bronze', '--file', 'in/wrong.csv', ...args);
    expect((await retract()).text).toContain('needs --reason');
    expect((await retract('--dry-run')).text).toContain('It would take 3 rows of in/wrong.csv out of bronze.');
    expect(await world.api.values('bronze')).toEqual([1, 2, 3, 4, 5]);
    expect(await retract('--reason', 'wrong region')).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('silver, gold, report and checked will follow'),
    });
    expect([await world.api.values('bronze'), await world.api.values('gold')]).toEqual([
      [1, 2],
      [1, 3, 4],
    ]);
    expect((await retract('--reason', 'again')).text).toContain('retracted already');

    expect((await run('silver')).notes).toEqual(['Took out 2 rows that came from in/wrong.csv.']);
    const left = await Promise.all(
      ['bronze', 'silver', 'quarantine(silver)', 'gold', 'report'].map((table) => world.api.values(table)),
    );
    expect(left).toEqual([[1, 2], [1], [2], [1], [1]]);
    expect(await world.api.values('bronze VERSION AS OF 0')).toEqual([1, 2, 3, 4, 5]);
    expect(await balance('silver')).toMatchObject({
      rows_in: 5,
      replayed: 1,
      retracted: 2,
      open: 1,
      in_table: 1,
      adds_up: true,
    });
    expect(await world.api.rows("SELECT reason FROM system.audit WHERE action = 'table.retract'")).toEqual([
      ['wrong region'],
    ]);
    const log = readFileSync(
      `${(await world.api.ok('GET', '/tables/bronze')).location}/_delta_log/${'1'.padStart(20, '0')}.json`,
      'utf8',
    );
    expect(log).toMatch(/"remove":\{"path":"part-[^]*"add":\{"path":"rewritten-/);

    await world.api.runGreen('job', { full_refresh: true, force: true });
    expect(await world.api.values('bronze')).toEqual([]);
    world.deliver('wrong', [[6, 1]]);
    await run();
    expect(await world.api.values('gold')).toEqual([6]);
  });

  it('keeps a retracted file out when it is archived, and does not load a renamed one twice', async () => {
    await deploy(bronze());
    world.deliver('a', [[666, 1]]);
    await run();
    await world.api.ok('POST', '/tables/bronze/retract', { file: 'a.csv', reason: 'wrong' });
    renameSync(world.folder.file('in/a.csv'), world.folder.file('in/a.old.csv'));
    world.deliver('a', [[1, 1]]);
    await run();
    expect(await world.api.values('bronze')).toEqual([1]);
    renameSync(world.folder.file('in/a.csv'), world.folder.file('in/a.done.csv'));
    expect(taskOf(await world.api.run('job'), 'p').error.code).toBe('source_file_changed');
  });

  it('takes rows out of a table that gets them by two paths, one of them late', async () => {
    const both = 'CREATE STREAMING TABLE gold AS SELECT * FROM STREAM(a) UNION ALL SELECT * FROM STREAM(b)';
    await world.deploy({
      pipelines: { p: bronze() + streams('a', 'bronze'), slow: streams('b', 'bronze'), both },
      jobs: { job: 'p > slow > both' },
    });
    const only = (...tasks: string[]) => world.api.runGreen('job', { only: tasks });
    world.deliver('a', [[1, 1]]);
    await run();
    world.deliver('wrong', [[666, 1]]);
    await only('p', 'slow');
    await world.api.ok('POST', '/tables/bronze/retract', { file: 'wrong.csv', reason: 'wrong' });
    await only('p', 'both');
    await run();
    expect(await world.api.values('gold')).toEqual([1, 1]);
  });

  it('says why a file cannot be retracted', async () => {
    await deploy(bronze() + streams('silver', 'bronze') + copies('gold', 'silver'));
    world.deliver('a', [[1, 1]]);
    await run();
    const refusal = async (table: string, file: string) =>
      (await world.api.request('POST', `/tables/${table}/retract`, { file, reason: 'r' })).body.detail;
    expect(await refusal('bronze', 'in/b.csv')).toContain('Did you mean "in/a.csv"?');
    expect(await refusal('silver', 'in/a.csv')).toContain('Name the table that reads them');
    expect(await refusal('gold', 'in/a.csv')).toContain('materialized view');
  });

  it.each([
    ['addNewColumns', 'added', [2, null, 'x', null]],
    ['rescue', 'rescued', [2, null, rescued({ fresh: 'x' }, 'in/b.csv')]],
    ['none', 'ignored', [2, null, null]],
  ])('treats new and missing columns as %s says, and logs them', async (evolution, change, row) => {
    await deploy(bronze(`schemaEvolutionMode => '${evolution}'`));
    world.deliver('a', [[1, 1]]);
    await run();
    world.folder.write({ 'in/b.csv': 'id,fresh\n2,x\n' });
    expect((await run()).schema_changes).toEqual([
      { column: 'fresh', change, file: 'in/b.csv' },
      { column: 'amount', change: 'missing', file: 'in/b.csv' },
    ]);
    expect(await world.api.rows('SELECT * EXCEPT (_rescued_data), _rescued_data FROM bronze WHERE id = 2')).toEqual([
      row,
    ]);
    expect(
      await world.api.values("event_log('p') WHERE event_type = 'schema_changed'", 'details:schema_changed.change'),
    ).toEqual([change, 'missing'].sort());
  });

  it('fails on a new column where it is asked to', async () => {
    await deploy(bronze("schema => 'id INT', schemaEvolutionMode => 'failOnNewColumns'"));
    world.deliver('a', [[1, 1]]);
    expect(taskOf(await world.api.run('job'), 'p').error).toMatchObject({
      code: 'schema_changed',
      message: expect.stringContaining('in/a.csv has the new column "amount"'),
    });
  });

  it('makes columns of name=value folders', async () => {
    await deploy(bronze());
    world.deliver('a', [[1, 1]], 'in/day=2026-01-02/shop=007');
    await run();
    world.deliver('a', [[2, 1]], 'in/day=2026-01-03/shop=8');
    expect((await run()).schema_changes).toEqual([]);
    expect(await world.api.rows('SELECT shop, dayofmonth(day) FROM bronze ORDER BY id')).toEqual([
      ['007', 2],
      ['8', 3],
    ]);
  });
});

describe('a file that is still being written', () => {
  const world = useWorld('embedded', {}, { TIDEGATE_SETTLE_MS: '400' });

  it('waits for a later run, while the others are loaded', async () => {
    await world.deploy({ pipelines: { p: bronze() }, jobs: { job: 'p' } });
    world.deliver('done', [[1, 1]]);
    world.deliver('growing', [[2, 1]]);
    const writer = setInterval(() => appendFileSync(world.folder.file('in/growing.csv'), '2,1\n'), 5);
    onTestFinished(() => clearInterval(writer));
    expect(flowOf(await world.api.runGreen('job'), 'bronze').notes).toEqual([
      'in/growing.csv: still being written, and left for the next run.',
    ]);
    clearInterval(writer);
    expect(await world.api.values('bronze')).toEqual([1]);
    await world.api.runGreen('job');
    const lines = readFileSync(world.folder.file('in/growing.csv'), 'utf8').trim().split('\n').length;
    expect(await world.api.rows('SELECT count(*) FROM bronze')).toEqual([[lines]]);
  });
});
