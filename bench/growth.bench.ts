import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, vi } from 'vitest';
import { attemptCounts } from '../test/support/api.js';
import { ProjectFolder } from '../test/support/project.folder.js';
import { copies, medallion } from '../test/support/projects.js';
import { median, race, seconds, startTidegate } from './harness.js';
import { bankProject, EIGHT_RULES, writeTransactions } from './transactions.js';

it('loads ten times the rows in the same memory', async () => {
  const tidegate = await startTidegate({ TIDEGATE_MEMORY_MB: '1024' });
  for (const [name, rows] of Object.entries({ small: 3e6, large: 30e6, twin: 0, triplet: 0 })) {
    await writeTransactions(tidegate.folder.file(name), 0, rows);
    await tidegate.deploy(bankProject(name, rows > 0 ? name : 'small', EIGHT_RULES));
  }
  const load = (job: string) => () => tidegate.run(job, { full_refresh: true });
  await race('With TIDEGATE_MEMORY_MB=1024', {
    '3 million rows': load('small'),
    '30 million rows': load('large'),
    'three jobs of 3 million at once': () =>
      seconds(() => Promise.all(['small', 'twin', 'triplet'].map((job) => load(job)()))),
  });
  expect(await tidegate.api.rows('SELECT bronze FROM large.checks')).toEqual([[30e6]]);
  console.log(`  The worker's peak was ${tidegate.peakMb()} MB.`);
});

it('answers, and keeps its leases, beside heavy queries', async () => {
  const tidegate = await startTidegate({ TIDEGATE_LEASE_SECONDS: '2', TIDEGATE_QUERY_SECONDS: '8' });
  const heavy = (size: number) => `SELECT sum(sin(a.id * b.id)) AS n FROM range(${size}) a, range(${size}) b`;
  const pipelines = Object.fromEntries(['a', 'b', 'c', 'd'].map((name) => [name, copies(name, `(${heavy(8000)})`)]));
  await tidegate.deploy({ pipelines, jobs: { job: 'a, b, c, d' } });
  const work = Promise.all([
    tidegate.run('job'),
    ...Array.from({ length: 6 }, () => tidegate.api.request('POST', '/query', { sql: heavy(1e6) })),
  ]);
  const times: number[] = [];
  const ask = async () => {
    expect((await fetch(`${tidegate.api.url}/readyz`)).ok).toBe(true);
    await tidegate.api.ok('GET', '/runs');
  };
  for (const until = Date.now() + 7000; Date.now() < until;) {
    times.push(await seconds(ask));
    await sleep(50);
  }
  await work;
  expect(Object.values(attemptCounts((await tidegate.api.ok('GET', '/runs')).items[0]))).toEqual([1, 1, 1, 1]);
  console.log(
    `\nBeside 4 heavy flows and 6 heavy queries, /readyz and a list took ${median(times).toFixed(3)} s, and ${Math.max(...times).toFixed(3)} s at most. No lease was lost.`,
  );
});

it('finds nothing new as quickly among many files and versions', async () => {
  const sizes = { '10 files, 10 versions': [10, 1], '10,000 files, 1,000 versions': [1000, 10] } as const;
  const contenders = {};
  for (const [name, [versions, files]] of Object.entries(sizes)) {
    const tidegate = await startTidegate({ TIDEGATE_SETTLE_MS: '0' });
    await tidegate.deploy(medallion());
    for (let version = 0; version < versions; version++) {
      for (let file = 0; file < files; file++)
        tidegate.folder.write({ [`in/${version}-${file}.csv`]: `id,amount\n${version},1\n` });
      await tidegate.run('load');
    }
    await tidegate.run('nightly');
    expect(await tidegate.api.rows('SELECT count(*) FROM gold')).toEqual([[versions * files]]);
    contenders[name] = () => tidegate.run('nightly');
  }
  await race('A run with nothing new', contenders, 21);
});

it('lists runs as quickly among many', async () => {
  const servers = { '50 runs': await startTidegate(), '100,000 runs': await startTidegate() };
  for (const tidegate of Object.values(servers)) {
    await tidegate.deploy(medallion());
    tidegate.folder.write({ 'in/a.csv': 'id,amount\n1,1\n' });
    await tidegate.run('load');
  }
  // Real runs would take an hour, so the old ones are copies of one, with ten events each.
  await servers['100,000 runs'].database.query(`
    INSERT INTO runs (id, job, state, trigger, parameters, options, revision, created_at, started_at, ended_at)
      SELECT 'copy' || n, (ARRAY['nightly', 'load', 'report'])[1 + n % 3], state, trigger, parameters, options, revision, created_at, started_at, ended_at FROM runs, generate_series(1, 100000) AS n;
    INSERT INTO tasks (run_id, key, position, depends_on, left_out, state, pipeline) SELECT r.id, key, t.position, depends_on, left_out, t.state, pipeline FROM runs r, tasks t WHERE r.id LIKE 'copy%';
    INSERT INTO attempts (run_id, task, number, repair, revision, state, pipeline, started_at, ended_at)
      SELECT r.id, task, number, repair, a.revision, a.state, pipeline, a.started_at, a.ended_at FROM runs r, attempts a WHERE r.id LIKE 'copy%';
    INSERT INTO flows SELECT a.id, dataset, position, f.state, report FROM attempts a, flows f WHERE run_id LIKE 'copy%';
    INSERT INTO updates (attempt_id, run_id, job, pipeline, changed_in, saw, inputs, outcome, succeeded_at)
      SELECT a.id, a.run_id, job, a.pipeline, changed_in, saw, inputs, outcome_, succeeded_at FROM attempts a, (SELECT *, outcome AS outcome_ FROM updates) u WHERE a.run_id LIKE 'copy%';
    INSERT INTO events (type, run_id, task, pipeline, details) SELECT type, r.id, task, pipeline, details FROM runs r, (SELECT * FROM events LIMIT 10) e WHERE r.id LIKE 'copy%';
    ANALYZE`);
  // PostgreSQL's connections report what they have read within ten seconds.
  const scanned = async () => {
    await sleep(11_000);
    const large = 'SELECT relname, seq_tup_read FROM pg_stat_user_tables WHERE n_live_tup >= 100000 ORDER BY 1';
    return (await servers['100,000 runs'].database.query(large)).rows;
  };
  // The hourly upkeep does read all attempts and updates, so its first pass comes before the count.
  await vi.waitUntil(
    async () => (await servers['100,000 runs'].database.query("SELECT FROM duties WHERE name = 'upkeep'")).rowCount,
    { timeout: 180_000, interval: 1000 },
  );
  await sleep(5000);
  const before = await scanned();
  for (const tidegate of Object.values(servers)) for (let run = 0; run < 50; run++) await tidegate.run('nightly');
  const onEach = (work: (tidegate: (typeof servers)['50 runs']) => Promise<number>) =>
    Object.fromEntries(Object.entries(servers).map(([name, each]) => [name, () => work(each)]));
  for (const route of [
    '/runs',
    '/runs?job=nightly&state=SUCCESS',
    '/runs?state=FAILED',
    '/runs/ID',
    '/runs/ID/events',
    '/jobs/nightly/history',
    '/overview',
  ]) {
    const time = onEach(async ({ api }) => {
      const [{ id }] = (await api.ok('GET', '/jobs/nightly/history?limit=1')).items;
      return seconds(() => api.ok('GET', route.replace('ID', id)));
    });
    await race(`GET ${route}`, time, 31);
  }
  await race(
    'A run',
    onEach((each) => each.run('nightly')),
    11,
  );
  expect(await scanned(), 'No plan reads a large table from end to end').toEqual(before);
  console.log(`  No plan scanned any of: ${before.map(({ relname }) => relname).join(', ')}`);
});

it('starts quickly', async () => {
  const folder = new ProjectFolder();
  for (const args of [['init'], ['run', 'nightly']]) expect((await folder.cli(args)).status).toBe(0);
  const node = (script: string) => () =>
    seconds(() => execFileSync(process.execPath, ['--input-type=module', '-e', script, folder.file('.tidegate/db')]));
  const tidegate =
    (...args: string[]) =>
    () =>
      seconds(async () => expect((await folder.cli(args)).status).toBe(0));
  const contenders = {
    'Node alone': node(''),
    'tidegate --help': tidegate('--help'),
    'a bare PGlite open': node(
      "import { PGlite } from '@electric-sql/pglite'; await (await PGlite.create(process.argv[1])).close();",
    ),
    'tidegate tables': tidegate('tables'),
  };
  await race('Whole processes', contenders, 9);
});
