import { Database, type Sql } from '@tidegate/database';
import { AttemptRunner } from '@tidegate/runs';
import { expect, it, onTestFinished, vi } from 'vitest';
import { eventually } from '../support/api.js';
import { hasServers, ProjectFolder } from '../support/project.folder.js';
import { startWorld } from '../support/world.js';
import { Checker, WITNESS } from './checker.js';
import { chaosProject, seeded, Supplier } from './workload.js';

it.skipIf(!hasServers)(
  "finds nothing while the attempt's guard holds, and finds the commit once it is broken",
  async () => {
    const world = await startWorld(await ProjectFolder.create('servers'));
    await world.database.rows(WITNESS);
    await world.api.ok('PUT', '/projects/test', { files: chaosProject() });
    const supplier = new Supplier(world.folder.path, seeded(1));
    supplier.deliver('north', 0);

    async function cancelJustBeforeTheCommit() {
      const paused = world.pauseAt('before_commit', 'north_bronze');
      const { id } = await world.api.start('north');
      const release = await paused;
      const canceled = await world.api.ok('POST', `/runs/${id}/cancel`, {});
      release();
      await eventually(() => expect(world.server.get(AttemptRunner).isIdle).toBe(true));
      const checker = new Checker(world.folder.file('.tidegate/lake'), supplier.rows);
      await checker.checkAttempts((sql, values) => world.database.rows(sql, values), [canceled]);
      return [...checker.findings];
    }
    expect(await cancelJustBeforeTheCommit()).toEqual([]);

    const guard = vi.spyOn(Object.getPrototypeOf(Database.prototype) as Sql, 'won').mockImplementation(async function (
      this: any,
      text: any,
      values,
    ) {
      return text.endsWith('FOR SHARE') || (await this.rows(text, values)).length > 0;
    });
    onTestFinished(() => guard.mockRestore());
    expect(await cancelJustBeforeTheCommit()).toContain(
      '3: version 0 of main.default.north_bronze was committed by an attempt that was CANCELED',
    );
  },
);
