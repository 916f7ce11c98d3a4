import { spawn } from 'node:child_process';
import { cpSync, existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, inject, it, onTestFinished } from 'vitest';
import { eventually, flowOf, outcomes, taskOf } from '../support/api.js';
import { printed, stop } from '../support/private.servers.js';
import { hasServers, ProjectFolder, ROOT } from '../support/project.folder.js';
import { checks, copies, loads, projectFiles, tasksOf } from '../support/projects.js';
import { useWorld } from '../support/world.js';
import { answerTo, errorOf, hasPython } from '../support/writers.js';

const shell = (script: string) => ['sh', '-ec', script];
const prints = (text: string, file = 'rows.csv') => shell(`printf '${text}' > "$TIDEGATE_OUTPUT/${file}"`);
const VIEW = "CREATE MATERIALIZED VIEW t AS SELECT * FROM read_program('prog')";

/** Each run gives the next page, whose rows it finds in the project's folder. */
const PAGES = shell(`page=$(( $(cat "$TIDEGATE_STATE" 2>/dev/null || echo 0) + 1 ))
  [ -e "pages/$page.csv" ] || exit 0
  cp "pages/$page.csv" "$TIDEGATE_OUTPUT"; echo $page > "$TIDEGATE_STATE"`);

describe.skipIf(!hasServers)('programs', () => {
  const world = useWorld('servers', { allowCommands: true }, { TIDEGATE_SECRET_KEY: 'hunter2hunter2' });
  const project = (program: object, sql = VIEW) => ({
    pipelines: { p: sql },
    jobs: { job: 'p' },
    extra: { programs: { prog: { schema: 'id BIGINT, amount DOUBLE', ...program } } },
  });
  const run = async (program: object) => {
    await world.deploy(project(program));
    return world.api.run('job');
  };

  /** The program lists what it is given, and then tries to damage it. */
  const gated = (reads: string) => ({
    pipelines: {
      ingest: `${loads('bronze')} ${copies('view', 'bronze')} ${loads('other')}`,
      validate: checks('checked', 'bronze'),
      publish: VIEW,
    },
    jobs: { nightly: 'ingest > validate > publish', report: 'publish' },
    extra: {
      programs: {
        prog: {
          command:
            shell(`find "$TIDEGATE_INPUT" -mindepth 1 -maxdepth 1 | sed 's|.*/||'; cp "$TIDEGATE_INPUT/${reads}"/*.parquet "$TIDEGATE_OUTPUT"
            for file in "$TIDEGATE_INPUT"/*/*; do chmod u+w "$file"; echo damaged > "$file"; done`),
          inputs: [reads],
          schema: 'id INT, amount INT',
        },
      },
    },
  });

  it.each(['bronze', 'view'])('is given only a copy of %s, at the version that its gate passed', async (table) => {
    await world.deploy(gated(table));
    world.deliver('1', [[1, 10]]);
    const first = await world.api.runGreen('nightly');
    expect((await world.api.ok('GET', `/runs/${first.id}/tasks/publish/logs`)).items[0].text).toBe(`${table}\n`);
    expect(flowOf(first, 't').inputs).toMatchObject([
      { kind: 'table', name: `main.default.${table}`, version: 0 },
      { kind: 'program', name: 'program:prog' },
    ]);
    world.deliver('2', [[2, -99]]);
    expect(outcomes(await world.api.run('nightly'))).toMatchObject({ validate: 'validation_failed' });
    await world.api.runGreen('report');
    expect(await world.api.values('t')).toEqual([1]);
    expect((await world.api.ok('POST', '/verify', {})).problems).toEqual([]);
    expect(JSON.stringify(await world.api.ok('GET', '/tables/t/lineage'))).toMatch(
      new RegExp(`main.default.${table}","program:prog`),
    );
    const { tables } = await world.api.ok('GET', '/tables/t/evidence');
    expect(tables.map((each) => each.table)).toContain(`main.default.${table}`);
  });

  it('takes what was erased from its input out of its table', async () => {
    await world.deploy(gated('bronze'));
    world.deliver('1', [
      [1, 10],
      [2, 20],
    ]);
    await world.api.runGreen('nightly');
    const { id } = await world.api.ok('POST', '/tables/bronze/erase', { column: 'id', values: ['1'], reason: 'asked' });
    await world.api.runGreen('nightly');
    await world.api.ok('POST', '/upkeep', {});
    expect(await world.api.ok('GET', `/erasures/${id}`)).toMatchObject({
      state: 'done',
      out_of_reach: expect.arrayContaining([expect.stringContaining('What programs and commands have kept')]),
    });
    expect(await world.api.values('t')).toEqual([2]);
    expect((await answerTo(world, 'SELECT * FROM t VERSION AS OF 0')).code).toBe('version_expired');
  });

  it('neither skips nor doubles a page, through a failed rule, crashes, an empty page and a rewind', async () => {
    const sql =
      "CREATE STREAMING TABLE t (CONSTRAINT ok EXPECT (amount > 0) ON VIOLATION FAIL UPDATE) AS SELECT * FROM STREAM read_program('prog')";
    await world.deploy(project({ command: PAGES }, sql));
    const pages: [number, number][][] = [[[1, 1]], [[2, -2]], [], [[3, 3]], [[4, 4]]];
    pages.forEach((rows, index) => world.deliver(String(index + 1), rows, 'pages'));
    await world.api.runGreen('job');
    const rejected = await world.api.run('job');
    expect(errorOf(rejected).code).toBe('validation_failed');
    world.deliver('2', [[2, 2]], 'pages');
    expect((await world.api.repair(rejected)).state).toBe('SUCCESS');
    await world.api.runGreen('job');
    for (const point of ['before_commit', 'after_commit'] as const) {
      world.crashAt(point, 't');
      expect((await world.api.run('job')).state).toBe('FAILED');
    }
    await world.api.runGreen('job');
    expect(flowOf(await world.api.runGreen('job'), 't').version).toBeNull();
    expect(await world.api.values('t')).toEqual([1, 2, 3, 4]);

    await world.api.ok('POST', '/tables/t/rewind', { version: 0, force: true, reason: 'again' });
    await world.api.runGreen('job');
    expect(await world.api.values('t')).toEqual([1, 2]);
  });

  it('reads files of several formats together, and infers the columns that no schema gives', async () => {
    const command = shell(
      `cd "$TIDEGATE_OUTPUT"; printf 'id,amount\\n1,2\\n' > a.csv; echo '{"id": 2, "amount": 2.5}' > b.jsonl; touch _SUCCESS`,
    );
    for (const schema of ['id BIGINT, amount DOUBLE', undefined]) {
      expect(errorOf(await run({ command, schema }))).toBeUndefined();
      expect(await answerTo(world, 'SELECT * FROM t ORDER BY id')).toEqual({
        types: 'id bigint, amount double',
        rows: [
          [1, 2],
          [2, 2.5],
        ],
      });
    }
  });

  it('fails with the end of its log, in which secrets are masked, and commits nothing', async () => {
    await run({ command: prints('id,amount\\n1,1\\n') });
    const cases: [object, RegExp][] = [
      [
        { command: shell('echo "key $KEY" >&2; exit 3'), env: { KEY: '${secret.KEY}' } },
        /sh exited with 3\. Its output ends with:\nkey \*\*\*\n/,
      ],
      [{ command: prints('id,amount\\n2,much\\n') }, /don't fit its columns, such as \{"amount":"much"/],
      [{ command: prints('id\\n2\\n') }, /rows\.csv lacks the column "amount"/],
      [{ command: prints('{"id": 2, "more": 1}', 'a.json') }, /a\.json has "more", which its schema lacks/],
      [{ command: prints('not parquet', 'a.parquet') }, /Can't read a\.parquet/],
      [{ command: prints('x', 'model.pkl') }, /model\.pkl, which is not named as Parquet, CSV or JSON/],
      [{ command: prints('id,amount\\n2,2\\n', '_a.csv') }, /_a\.csv, whose name marks it as hidden/],
      [{ command: ['true'] }, /It wrote no file/],
      [{ command: ['no-such-program'] }, /Can't start no-such-program/],
      [{ command: ['sleep', '60'], timeout: '1s' }, /took longer than its timeout/],
    ];
    for (const [program, message] of cases) {
      expect(errorOf(await run(program))).toMatchObject({
        code: 'program_failed',
        message: expect.stringMatching(message),
      });
    }
    expect(await world.api.values('t')).toEqual([1]);
  });

  it('is stopped when its run is canceled', async () => {
    await world.deploy(project({ command: shell('echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 60') }));
    const started = await world.api.start('job');
    const pid = await eventually(() => Number(readFileSync(world.folder.file('pid'), 'utf8')));
    await world.api.ok('POST', `/runs/${started.id}/cancel`, {});
    expect((await world.api.finished(started)).state).toBe('CANCELED');
    await eventually(() => expect(() => process.kill(pid, 0)).toThrow('ESRCH'));
  });

  it('is never started by a query, a view, a condition, a check, a preview or a diff', async () => {
    const spec = project(
      { command: ['touch', 'started'] },
      `${VIEW}; CREATE VIEW v AS SELECT * FROM read_program('prog')`,
    );
    const files = projectFiles(spec);
    await world.api.ok('POST', '/projects/test/diff', { files });
    await world.deploy(spec);
    for (const source of ["read_program('prog')", 'v']) {
      expect((await answerTo(world, `SELECT * FROM ${source}`)).code).toBe('program_not_allowed');
    }
    expect((await world.api.request('POST', '/projects/test/preview', { files, table: 't' })).body.code).toBe(
      'program_not_allowed',
    );
    const condition = { tasks: { c: { condition: "EXISTS (SELECT * FROM read_program('prog'))" } } };
    await expect(world.deploy({ ...spec, jobs: { job: condition } })).rejects.toThrow('never a query');
    expect(existsSync(world.folder.file('started'))).toBe(false);
  });

  it.each([
    [{}, "CREATE MATERIALIZED VIEW t AS SELECT * FROM read_program('prg')", 'Did you mean'],
    [{}, "CREATE MATERIALIZED VIEW t AS SELECT risk FROM read_program('prog')", 'unknown_column'],
    [{ inputs: ['nowhere'] }, VIEW, 'No pipeline defines'],
    [{ inputs: ['t'] }, VIEW, 't reads t'],
    [{ inputs: ['../t'] }, VIEW, "must be a table's name"],
    [{ inputs: ['v'] }, `${VIEW}; CREATE VIEW v AS SELECT 1 AS one`, 'v is a view'],
    [{ schema: 'id WHAT' }, VIEW, 'In the schema of the program prog'],
  ])('is checked with its project: %o', async (program, sql, message) => {
    await expect(world.deploy(project({ command: ['true'], ...program }, sql))).rejects.toThrow(message);
  });

  it('gives a command task its inputs at the versions that passed', async () => {
    const send = {
      command: shell('mkdir -p sent; cp "$TIDEGATE_INPUT"/bronze/*.parquet sent/rows.parquet'),
      inputs: ['bronze'],
    };
    await world.deploy({
      pipelines: { ingest: loads('bronze'), validate: checks('checked', 'bronze') },
      jobs: {
        nightly: { tasks: { ...tasksOf('ingest > validate'), send: { ...send, depends_on: ['validate'] } } },
        again: { tasks: { send: { ...send, behind: ['validate'] } } },
      },
    });
    expect(outcomes(await world.api.run('again'))).toEqual({ send: 'gate_not_passed' });
    world.deliver('1', [[1, 10]]);
    await world.api.runGreen('nightly');
    world.deliver('2', [[2, -99]]);
    expect(outcomes(await world.api.run('nightly'))).toMatchObject({ send: 'UPSTREAM_FAILED' });
    expect(taskOf(await world.api.runGreen('again'), 'send').inputs).toMatchObject([
      { version: 0, newest_version: 1, held_by: { gate: 'validate' } },
    ]);
    expect(await answerTo(world, "SELECT * FROM read_files('sent/rows.parquet')")).toEqual({
      types: 'id int, amount int',
      rows: [[1, 10]],
    });
  });
});

describe('a program and the command', () => {
  it.skipIf(!hasPython)('runs the example, with its programs in TypeScript and Python', async () => {
    const folder = await ProjectFolder.create('embedded', {
      PATH: `${path.join(ROOT, 'node_modules/.bin')}:${process.env.PATH}`,
    });
    cpSync(path.join(ROOT, 'examples/programs'), folder.path, { recursive: true });
    const api = spawn(process.execPath, ['--import', 'tsx', 'examples/programs/stand-in-api.ts', '0'], { cwd: ROOT });
    onTestFinished(() => stop(api, 'SIGKILL'));
    const [url] = /http\S+/.exec(await printed(api, /orders/))!;
    const project = readFileSync(folder.file('tidegate.yml'), 'utf8');
    folder.write({ 'tidegate.yml': project.replace(/http:\S+/, url).replace('python3', inject('deltaPython')) });

    expect(await folder.cli(['test'])).toMatchObject({ status: 0 });
    for (const rows of [5, 0]) {
      const { json } = await folder.cli(['run', 'nightly', '--allow-commands', '--json']);
      expect([json.state, flowOf(json, 'orders').rows_in]).toEqual(['SUCCESS', rows]);
    }
    const { json } = await folder.cli(['sql', 'SELECT * FROM risky_orders ORDER BY id', '--json']);
    expect(json.rows).toEqual([
      [2, 0.9],
      [5, 1],
    ]);
  });

  it('runs only where commands are allowed, and is given as rows in a test', async () => {
    const folder = await ProjectFolder.create('embedded');
    folder.write({
      ...projectFiles({
        pipelines: {
          p: `${loads('bronze')} CREATE MATERIALIZED VIEW t AS SELECT id + 1 AS id FROM read_program('prog')`,
        },
        jobs: { job: 'p' },
        extra: { programs: { prog: { command: prints('id\\n1\\n2\\n'), inputs: ['bronze'], schema: 'id INT' } } },
      }),
      'tests/t.yml': JSON.stringify([
        { name: 'adds one', table: 't', given: { prog: [{ id: 7 }] }, expect: { rows: [{ id: 8 }] } },
      ]),
    });
    expect(await folder.cli(['test'])).toMatchObject({ status: 0 });
    const refused = await folder.cli(['run', 'job']);
    expect(refused.stderr).toContain('--allow-commands');
    expect((await folder.cli(['run', 'job', '--allow-commands'])).status).toBe(0);
  });
});
