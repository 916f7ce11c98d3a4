import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, it } from 'vitest';
import { eventually } from '../support/api.js';
import { findProgram, printed } from '../support/private.servers.js';
import { ProjectFolder } from '../support/project.folder.js';
import { loads, projectFiles, streams } from '../support/projects.js';

async function bank() {
  const folder = new ProjectFolder();
  await folder.cli(['init']);
  const edit = (file: string, from: string, to: string) =>
    writeFileSync(folder.file(file), readFileSync(folder.file(file), 'utf8').replace(from, to));
  return { folder, edit };
}

describe('tidegate test', () => {
  it('passes on what init writes, fails with 1, is wrong with 2, writes JUnit, and makes no state', async () => {
    const { folder, edit } = await bank();
    for (const file of ['tidegate.yml', 'tests/ingest.yml']) {
      const schema = /^# yaml-language-server: \$schema=(.+)/.exec(readFileSync(folder.file(file), 'utf8'))![1]!;
      expect(existsSync(folder.file(path.dirname(file), schema))).toBe(true);
    }
    expect(await folder.cli(['test'])).toMatchObject({
      status: 0,
      stdout: expect.not.stringContaining('No test breaks'),
    });

    edit('pipelines/ingest.sql', ", 'USD'", '');
    const failed = await folder.cli(['test', '--name', 'CURRENCIES']);
    expect([failed.status, failed.stdout]).toEqual([
      1,
      expect.stringMatching(/tests\/ingest.yml:23: .*\n.*\n +missing +T3 +USD/),
    ]);

    folder.write({ 'tests/z.yml': '- { name: "a <b> & \\u0001", table: nope, expect: { rows: [] } }' });
    expect((await folder.cli(['test', '--junit', 'out/junit.xml'])).status).toBe(2);
    const xml = readFileSync(folder.file('out/junit.xml'), 'utf8');
    expect(xml).toMatch(/<testsuites tests="12" failures="1" errors="1"/);
    expect(xml).toMatch(/name="a &lt;b(>|&gt;) &amp; \\x01"/);
    expect(existsSync(folder.file('.tidegate'))).toBe(false);
  });

  it('runs again at each change with --watch, and outlives a project that is wrong', async () => {
    const { folder, edit } = await bank();
    const child = folder.spawn('dist/tidegate.cjs', ['test', 'tests/publish.yml', '--watch']);
    await printed(child, /1 passed[^]*Waiting for changes/);
    const afterEdit = (from: string, to: string, output: RegExp) => {
      const seen = printed(child, output);
      edit('pipelines/publish.sql', from, to);
      return seen;
    };
    await afterEdit('count(*)', 'count(nope)', /unknown_column[^]*Waiting for changes/);
    await afterEdit('count(nope)', 'count(*) + 1', /1 failed[^]*Waiting for changes/);
    child.kill('SIGINT');
    expect(await once(child, 'exit')).toEqual([1, null]);
  });

  it('records a test that passes, of a source whose types only its files tell, without what is random', async () => {
    const folder = await ProjectFolder.create('embedded');
    const sql = `CREATE STREAMING TABLE t (CONSTRAINT named EXPECT (\`the name\` <> 'x') ON VIOLATION DROP ROW)
      AS SELECT *, uuid() AS key, now() AS at FROM STREAM read_files('in', format => 'csv')`;
    folder.write({
      ...projectFiles({ pipelines: { p: sql } }),
      'in/1.csv': 'id,the name,code,price\n1,"a: b",007,1.0\n2,x,008,\n3,c,009,2.5\n',
    });
    expect((await folder.cli(['test', '--record', 't', '--where', 'id < 3'])).status).toBe(0);
    const recorded = readFileSync(folder.file('tests/t.yml'), 'utf8');
    expect(recorded).toContain("code: '007'");
    expect(recorded).not.toMatch(/key:|009/);
    expect((await folder.cli(['test', '--json'])).json).toMatchObject({
      tests: [{ state: 'passed' }],
      unbroken_rules: [],
    });
    expect((await folder.cli(['test', '--record', 't', '--where', 'id > 9'])).status).toBe(2);
  });
});

describe('tidegate diff', () => {
  const project = (query: string, rules = '') =>
    projectFiles({
      pipelines: {
        p: loads('bronze') + streams('silver', 'bronze', rules) + `CREATE MATERIALIZED VIEW gold AS ${query}`,
      },
      jobs: { job: 'p' },
    });

  it("deploys nothing to embedded state, exits with 1 where a gate would fail, and keeps a row's text out of the markup", async () => {
    const folder = await ProjectFolder.create('embedded');
    folder.write({ ...project("SELECT id, '' AS note FROM silver"), 'in/1.csv': 'id,amount\n1,10\n' });
    await folder.cli(['run', 'job']);
    folder.write(project("SELECT id, '<img> a|b @all [x](y)' AS note FROM silver"));
    const { status, stdout } = await folder.cli(['diff', '--format', 'markdown', '--key', 'id']);
    expect([status, stdout]).toEqual([
      0,
      expect.stringContaining('| 1 | note | "" | &#60;img&#62; a&#124;b @&zwj;all &#91;x&#93;(y) |'),
    ]);

    folder.write(project('SELECT id FROM silver', '(CONSTRAINT no EXPECT (amount < 0) ON VIOLATION FAIL UPDATE)'));
    expect(await folder.cli(['diff'])).toMatchObject({ status: 1, stdout: expect.stringContaining('p would FAIL') });
    expect((await folder.cli(['deploy', '--dry-run', '--json'])).json).toMatchObject({
      revision: 1,
      changed: ['pipeline p'],
    });
  });

  it('leaves nothing behind after a kill, once another command has run', async () => {
    const folder = await ProjectFolder.create('embedded');
    folder.env.TMPDIR = folder.file('temporary');
    mkdirSync(folder.env.TMPDIR);
    folder.write({
      ...project('SELECT sum(hash(r.id, s.id)) AS n FROM silver s, range(100000000000) r'),
      'in/1.csv': 'id,amount\n1,10\n',
    });
    const leftOver = () =>
      readdirSync(folder.env.TMPDIR!, { recursive: true, withFileTypes: true }).filter((each) => each.isFile());
    const child = folder.spawn('dist/tidegate.cjs', ['diff']);
    await eventually(() => expect(leftOver()).not.toEqual([]));
    child.kill('SIGKILL');
    await once(child, 'exit');
    expect((await folder.cli(['tables', '--json'])).json.items).toEqual([]);
    expect(leftOver()).toEqual([]);
  });
});

describe('tidegate check --format github', () => {
  it('marks the line, by its path in the checkout, and keeps the message on one line', async () => {
    const folder = new ProjectFolder();
    const files = projectFiles({ pipelines: { p: '\nCREATE MATERIALIZED VIEW t AS SELECT `100%\n::error` AS n' } });
    folder.write(Object.fromEntries(Object.entries(files).map(([name, text]) => [`a,b/${name}`, text])));
    const { status, stdout } = await folder.cli(['-C', 'a,b', 'check', '--format', 'github'], {
      GITHUB_WORKSPACE: folder.path,
    });
    expect([status, stdout]).toEqual([
      2,
      expect.stringMatching(
        /^::error file=a%2Cb\/pipelines\/p.sql,line=2,col=38,title=unknown_column::.*"100%25%0A::error".*\n$/,
      ),
    ]);
  });
});

describe.each(['bash', 'zsh'])('the completion for %s', (shell) => {
  const program = findProgram(shell);
  it.skipIf(!program)('offers commands, their flags and their choices', async () => {
    const folder = new ProjectFolder();
    folder.write({ script: (await folder.cli(['completion', shell])).stdout });
    // zsh calls a function of bash's with the options of sh.
    const call = shell === 'zsh' ? "emulate sh -c '_tidegate'" : '_tidegate';
    const complete = (line: string) => {
      const words = `tidegate ${line}`.split(' ');
      const script = `source ./script; COMP_WORDS=(${words.map((word) => `'${word}'`).join(' ')}); COMP_CWORD=${words.length - 1}; ${call}; echo "\${COMPREPLY[@]}"`;
      const output = execFileSync(program!, ['-c', script], {
        cwd: folder.path,
        env: { ...process.env, HOME: folder.path },
        encoding: 'utf8',
      });
      // zsh itself drops the words that don't start as typed.
      return output
        .trim()
        .split(' ')
        .filter((word) => word !== '' && word.startsWith(words.at(-1)!));
    };
    expect(complete('pre')).toEqual(['preview']);
    expect(complete('-C run diff --k')).toEqual(['--key']);
    expect(complete('diff --format ')).toEqual(['text', 'markdown']);
    expect(complete('tokens cr')).toEqual(['create']);
    expect(complete('tokens create x --role de')).toEqual(['developer']);
    expect(complete('test --junit ')).toEqual([]);
  });
});
