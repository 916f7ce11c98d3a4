import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { eventually } from '../support/api.js';
import { printed } from '../support/private.servers.js';
import { ProjectFolder } from '../support/project.folder.js';
import { Checker } from './checker.js';
import { chaosProject, JOBS, seeded, Supplier } from './workload.js';

const [SEED, KILLS] = [Number(process.env.SEED ?? 1), Number(process.env.KILLS ?? 8)];
const KILLS_OF_EACH = 8;

it(
  `loses and doubles no row of embedded state through ${KILLS} kills, with the seed ${SEED}`,
  { timeout: KILLS * 30_000 },
  async () => {
    const random = seeded(SEED);
    expect(KILLS).toBeGreaterThan(0);
    for (let dealt = 0; dealt < KILLS; dealt += KILLS_OF_EACH) {
      const folder = new ProjectFolder();
      folder.write(chaosProject());
      const supplier = new Supplier(folder.path, random);
      for (let kill = 0; kill < KILLS_OF_EACH; kill++) {
        const job = JOBS[random(2)]!;
        supplier.deliver(job, kill % 3 === 1 ? 1 : -supplier.owed(job));
        const child = folder.spawn('dist/tidegate.cjs', ['run', job]);
        const exited = once(child, 'exit');
        // The first ones hit the first start: while the database is made, and while it is migrated. Later ones hit tasks.
        if (kill < 3)
          await eventually(() => expect(existsSync(folder.file('.tidegate', ['.', 'db.new', 'db'][kill]!))).toBe(true));
        else if (kill > 3) await printed(child, /started/);
        await Promise.race([sleep(random(kill < 4 ? 1200 : 400)), exited]);
        child.kill('SIGKILL');
        await exited;
      }
      for (const job of JOBS) {
        supplier.deliver(job, -supplier.owed(job));
        const { status, stderr } = await folder.cli(['run', job]);
        expect(status, stderr).toBe(0);
      }
      const checker = new Checker(folder.file('.tidegate/lake'), supplier.rows);
      await checker.checkTables(async (job) =>
        (await folder.cli(['sql', `SELECT id FROM quarantine(${job}_silver)`, '--json'])).json.rows.flat(),
      );
      const { items } = (await folder.cli(['runs', '--json'])).json;
      expect([[...checker.findings], items.filter(({ ended_at }) => !ended_at)]).toEqual([[], []]);
    }
  },
);
