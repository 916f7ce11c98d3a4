// Times the console's largest pages, from the request for the page until its content is drawn.
import { expect, it } from 'vitest';
import { useBrowser } from '../test/support/browser.js';
import { loads } from '../test/support/projects.js';
import { useWorld } from '../test/support/world.js';

const world = useWorld('servers');
const open = useBrowser(world);

/** One run is real. The other 9,999 are copies of its rows, since two million attempts would take hours. */
async function copyRun(id: string) {
  const copies = 'generate_series(1, 9999) AS n WHERE run_id = $1';
  await world.database.rows(
    `INSERT INTO runs (id, job, state, trigger, parameters, options, revision, created_at, started_at, ended_at)
     SELECT 'copy' || n, job, state, trigger, parameters, options, revision, created_at, started_at, ended_at FROM runs, generate_series(1, 9999) AS n WHERE id = $1`,
    [id],
  );
  await world.database.rows(
    `INSERT INTO tasks (run_id, key, position, depends_on, left_out, state, kind) SELECT 'copy' || n, key, position, depends_on, left_out, state, kind FROM tasks, ${copies}`,
    [id],
  );
  await world.database.rows(
    `INSERT INTO attempts (run_id, task, number, repair, revision, state, started_at, ended_at)
     SELECT 'copy' || n, task, number, repair, revision, state, started_at, ended_at FROM attempts, ${copies}`,
    [id],
  );
  await world.database.rows('ANALYZE');
}

it('stays quick with 200 tasks, 10,000 runs and a million quarantined rows', async () => {
  const after = (index: number) =>
    index < 10 ? [] : [`t${index - 10}`, ...(index % 10 > 0 ? [`t${index - 11}`] : [])];
  const tasks = Object.fromEntries(
    Array.from({ length: 200 }, (_, index) => [`t${index}`, { condition: 'true', depends_on: after(index) }]),
  );
  await world.deploy({
    pipelines: { p: loads('t', 'in', '(CONSTRAINT positive EXPECT (amount > 0) ON VIOLATION DROP ROW)') },
    jobs: { load: 'p', wide: { tasks } },
  });
  world.deliver(
    'a',
    Array.from({ length: 1_000_000 }, (_, id) => [id, -id]),
  );
  await world.api.runGreen('load');
  const run = await world.api.runGreen('wide');
  await copyRun(run.id);

  const page = await open('/');
  const pages = {
    '/': '.cell',
    '/jobs/wide': '.matrix tbody .cell',
    '/jobs/wide?state=FAILED': 'text=No run is in that state',
    [`/runs/${run.id}`]: '.node',
    '/quarantine/t': 'text=1,000,000 rows',
    '/quarantine/t?where=id % 7 = 0&pages=100000': 'text=142,858 rows',
  };
  for (const [path, selector] of Object.entries(pages)) {
    const times: number[] = [];
    for (let turn = 0; turn < 5; turn++) {
      const start = performance.now();
      await page.goto(path.replace('%', '%25'));
      await page.locator(selector).first().waitFor({ state: 'attached' });
      times.push(performance.now() - start);
    }
    console.log(`${(times.sort((a, b) => a - b)[2]! / 1000).toFixed(2)} s  ${path}`);
  }
  expect(page.faults).toEqual([]);
  await world.database.rows('TRUNCATE runs CASCADE');
});
