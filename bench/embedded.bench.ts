import { readdirSync, readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { Api } from '../test/support/api.js';
import { ProjectFolder } from '../test/support/project.folder.js';
import { medallion, projectFiles, type ProjectSpec } from '../test/support/projects.js';

const RUNS = Number(process.env.RUNS ?? 1000);
const IDLE_SECONDS = Number(process.env.IDLE_SECONDS ?? 120);
const MB = 2 ** 20;
const LOG_PAGE_BYTES = 8192;
const TICKS_A_SECOND = 100;

const filesIn = (folder: string) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => path.join(entry.parentPath, entry.name));

const bytesIn = (folder: string) =>
  filesIn(folder).reduce((sum, file) => sum + (statSync(file, { throwIfNoEntry: false })?.size ?? 0), 0);

/** How many bytes the write-ahead log has ever had. Each of its pages has its own position, at byte 8. */
function logPosition(folder: string): number {
  let position = 0;
  for (const segment of filesIn(folder).map((file) => readFileSync(file))) {
    for (let page = 0; page < segment.length; page += LOG_PAGE_BYTES)
      position = Math.max(position, Number(segment.readBigUInt64LE(page + 8)));
  }
  return position;
}

/** The built `serve` with embedded state, watched from outside through Linux's /proc. */
async function serve(spec: ProjectSpec) {
  const folder = new ProjectFolder();
  folder.env.TIDEGATE_ADMIN_TOKEN = 'bench';
  folder.write({ ...projectFiles(spec), 'in/first.csv': 'id,amount\n0,1\n' });
  const { child, url } = await folder.start('serve');
  const proc = (name: string) => readFileSync(`/proc/${child.pid}/${name}`, 'utf8');
  const measure = () => {
    const [userTicks, systemTicks] = proc('stat').split(') ')[1]!.split(' ').slice(11, 13).map(Number);
    return {
      memory: Number(/VmRSS:\s*(\d+)/.exec(proc('status'))![1]) * 1024,
      cpuSeconds: (userTicks! + systemTicks!) / TICKS_A_SECOND,
      tables: bytesIn(folder.file('.tidegate/db/base')),
      log: bytesIn(folder.file('.tidegate/db/pg_wal')),
      logged: logPosition(folder.file('.tidegate/db/pg_wal')),
    };
  };
  return { folder, api: new Api(url, 'bench'), measure };
}

it('levels off over many small runs', async () => {
  const { folder, api, measure } = await serve(medallion());
  console.log('\nRuns that each load one file of one row into two tables');
  for (let count = 1; count <= RUNS; count++) {
    folder.write({ [`in/${count}.csv`]: `id,amount\n${count},1\n` });
    let run = await api.start('load');
    // Each look costs the server something, so they are few.
    while (!run.ended_at) run = await sleep(100).then(() => api.ok('GET', `/runs/${run.id}`));
    expect(run.state).toBe('SUCCESS');
    if (count % Math.ceil(RUNS / 8) > 0) continue;
    const { memory, tables, log } = measure();
    const [memoryMb, tablesMb, logMb] = [memory, tables, log].map((bytes) => Math.round(bytes / MB));
    console.log(`  After ${count}: ${memoryMb} MB of memory, ${tablesMb} MB of tables, ${logMb} MB of log`);
  }
  expect(await api.rows('SELECT count(*) FROM silver')).toEqual([[RUNS + 1]]);
});

it('costs little while a continuous pipeline waits', async () => {
  const { api, measure } = await serve(medallion({ settings: { ingest: { mode: 'continuous' } } }));
  // The first upkeep comes a minute after the start.
  await sleep(75_000);
  const before = measure();
  await sleep(IDLE_SECONDS * 1000);
  const after = measure();
  const growth = (key: keyof typeof before) => after[key] - before[key];
  const aDay = (bytes: number) => Math.round(((bytes / IDLE_SECONDS) * 86_400) / MB);
  console.log(`\nIdle for ${IDLE_SECONDS} s, with a continuous pipeline that looks every second`);
  console.log(`  ${((100 * growth('cpuSeconds')) / IDLE_SECONDS).toFixed(1)}% of a core`);
  console.log(`  Memory went from ${Math.round(before.memory / MB)} to ${Math.round(after.memory / MB)} MB`);
  console.log(
    `  At this rate a day adds ${aDay(growth('tables'))} MB of tables, and logs ${aDay(growth('logged'))} MB`,
  );
  expect((await api.ok('GET', '/runs')).items).toHaveLength(1);
});
