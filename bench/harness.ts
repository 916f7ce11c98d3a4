import { readFileSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { expect, onTestFinished } from 'vitest';
import { Api } from '../test/support/api.js';
import { startPostgres, startRedis, stop } from '../test/support/private.servers.js';
import { ProjectFolder, ROOT } from '../test/support/project.folder.js';
import { projectFiles, type ProjectSpec } from '../test/support/projects.js';

export const ROUNDS = Number(process.env.ROUNDS ?? 3);

export async function seconds(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

export const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1]!;

/** The contenders take turns, so that a slow minute of the machine is shared. Prints and gives each one's median. */
export async function race(
  title: string,
  contenders: Record<string, ((round: number) => Promise<number>) | false>,
  rounds = ROUNDS,
) {
  const times = new Map<string, number[]>();
  for (let round = 0; round < rounds; round++)
    for (const [name, run] of Object.entries(contenders))
      if (run) times.set(name, [...(times.get(name) ?? []), await run(round)]);
  const format = (value: number) => value.toPrecision(3);
  console.log(`\n${title}`);
  for (const name of Object.keys(contenders)) {
    const all = times.get(name);
    console.log(
      `  ${name.padEnd(44)} ${all ? `${format(median(all))} s  (${format(Math.min(...all))} to ${format(Math.max(...all))})` : 'NOT INSTALLED. See docs/performance.md.'}`,
    );
  }
  return Object.fromEntries([...times].map(([name, all]) => [name, median(all)]));
}

/** The built command as a control plane and a worker, on a PostgreSQL that syncs to disk, and Redis. */
export async function startTidegate(env: Record<string, string> = {}, checkout = ROOT) {
  const postgres = await startPostgres(true);
  const redis = await startRedis();
  const folder = new ProjectFolder();
  folder.checkout = checkout;
  const database = new pg.Pool({ connectionString: postgres.url });
  folder.env = {
    TIDEGATE_PORT: '0',
    TIDEGATE_DATABASE_URL: `${postgres.url}/postgres`,
    TIDEGATE_REDIS_URL: redis.url,
    TIDEGATE_ADMIN_TOKEN: 'bench',
    ...env,
  };
  const [plane, worker] = await Promise.all([
    folder.start('serve', '--no-worker'),
    folder.start('worker', '--allow-commands'),
  ]);
  onTestFinished(async () => {
    await Promise.all([stop(plane.child), stop(worker.child), database.end()]);
    await Promise.all([postgres.stop(), redis.stop()]);
    rmSync(folder.path, { recursive: true, force: true });
  });
  const api = new Api(plane.url, 'bench');
  const isActive = async (job: string, state: string) =>
    (await api.ok('GET', `/jobs/${job}/history?limit=1&state=${state}`)).items.length > 0;
  return {
    api,
    folder,
    database,
    deploy: (spec: ProjectSpec) => api.ok('PUT', `/projects/${spec.name ?? 'test'}`, { files: projectFiles(spec) }),
    /** The CPU time that the control plane has used, by Linux's /proc, which counts hundredths of a second. */
    planeCpuSeconds() {
      const [user, system] = readFileSync(`/proc/${plane.child.pid}/stat`, 'utf8').split(') ')[1]!.split(' ').slice(11);
      return (Number(user) + Number(system)) / 100;
    },
    peakMb: () =>
      Math.round(Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${worker.child.pid}/status`, 'utf8'))![1]) / 1024),
    /** From the first request until a client sees that the last run has ended. Each must have succeeded. */
    async run(job: string, body = {}, count = 1): Promise<number> {
      let runs: any[] = [];
      const began = performance.now();
      const time = await seconds(async () => {
        runs = await Promise.all(Array.from({ length: count }, () => api.start(job, body)));
        // A look costs the server something, so they grow rarer, and add 3% at most to a long run.
        do await sleep(Math.min(Math.max((performance.now() - began) * 0.03, 15), 100));
        while ((await isActive(job, 'RUNNING')) || (await isActive(job, 'QUEUED')) || (await isActive(job, 'RUNNING')));
      });
      for (const { id } of runs) {
        const { state, tasks } = await api.ok('GET', `/runs/${id}`);
        expect([state, tasks.filter((task) => task.state !== 'SUCCESS').map(({ error }) => error)]).toEqual([
          'SUCCESS',
          [],
        ]);
      }
      return time;
    },
  };
}
