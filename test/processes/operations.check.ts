import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { describe, expect, it } from 'vitest';
import {
  answerRequest,
  claimRequest,
  insertRequest,
  setRequestLease,
} from '../../libs/operations/src/operation-request.store.js';
import { eventually } from '../support/api.js';
import { parquetFiles } from '../support/lake.files.js';
import { printed } from '../support/private.servers.js';
import { hasServers, ProjectFolder } from '../support/project.folder.js';
import { loads } from '../support/projects.js';
import { startWorld, type World } from '../support/world.js';

const SILVER = loads('silver', 'in', '(CONSTRAINT paid EXPECT (amount >= 0) ON VIOLATION DROP ROW)');
const REPLAY = { set: { amount: '0' } };

async function quarantineOneRow(world: World) {
  await world.deploy({ pipelines: { p: SILVER }, jobs: { job: 'p' } });
  world.deliver('a', [
    [1, 1],
    [2, -1],
  ]);
  await world.api.runGreen('job');
}

/** A control plane with no worker of its own, and a table with one row in quarantine. */
async function controlPlaneAlone(env: Record<string, string> = {}) {
  const folder = await ProjectFolder.create('servers', env);
  const first = await startWorld(folder);
  await quarantineOneRow(first);
  await first.server.close();
  const started: string[] = [];
  const world = await startWorld(folder, { worker: false, log: (_, message) => started.push(message) });
  return { folder, world, started };
}

describe.skipIf(!hasServers)('an operation', () => {
  it.each(['Redis', 'PostgreSQL'])(
    'runs on a worker, with the queue in %s, and brings back its refusal too',
    async (queue) => {
      const { folder, world, started } = await controlPlaneAlone(queue === 'Redis' ? {} : { TIDEGATE_REDIS_URL: '' });
      const onWorker: string[] = [];
      await startWorld(folder, { api: false, log: (_, message) => onWorker.push(message) });

      const refused = await world.api.request('POST', '/tables/silver/quarantine/replay', { where: 'nope = 1' });
      expect(refused).toMatchObject({
        status: 422,
        body: { code: 'unknown_column', problems: [{ file: 'where', line: 1 }] },
      });
      expect(await world.api.ok('POST', '/tables/silver/quarantine/replay', REPLAY)).toMatchObject({
        replayed: 1,
        version: 1,
      });
      expect(await world.api.ok('POST', '/tables/silver/retract', { file: 'a.csv', reason: 'Wrong' })).toMatchObject({
        rows: 2,
      });
      expect([started, onWorker]).toEqual([
        [],
        ['replay', 'replay', 'retract'].map((kind) => `Started to ${kind} in silver`),
      ]);
      expect(await world.database.rows('SELECT FROM operation_requests')).toEqual([]);
    },
  );

  it('runs on the control plane where no worker is alive', async () => {
    const { world, started } = await controlPlaneAlone();
    expect((await world.api.ok('POST', '/tables/silver/quarantine/replay', REPLAY)).replayed).toBe(1);
    expect(started).toEqual(['Started to replay in silver']);
  });

  describe.each(['before_commit', 'after_commit'])('whose worker is killed %s', (point) => {
    it.each([
      [
        'replay',
        'quarantine/replay',
        REPLAY,
        [
          [1, 1],
          [2, 0],
        ],
      ],
      ['correct', 'correct', { where: 'true', set: { amount: 'amount + 1' } }, [[1, 2]]],
      ['erase', 'erase', { column: 'id', values: [1] }, []],
      ['rewind', 'rewind', { version: 0 }, [[1, 1]]],
    ])('is done exactly once: %s', async (kind, route, request, rows) => {
      const { folder, world } = await controlPlaneAlone({ TIDEGATE_LEASE_SECONDS: '1' });
      if (kind === 'rewind') await world.api.ok('POST', '/tables/silver/quarantine/discard', { reason: 'Junk' });
      const before = (await world.api.ok('GET', '/tables/silver')).version;
      const doomed = folder.spawn('node_modules/.cache/tidegate/doomed.server.mjs', [
        folder.path,
        point,
        `${kind} main.default.silver`,
      ]);
      await printed(doomed, /ready/);
      const answer = world.api.ok('POST', `/tables/silver/${route}`, { ...request, reason: 'Asked for' });
      expect(await once(doomed, 'exit')).toEqual([null, 'SIGKILL']);
      await startWorld(folder, { api: false });

      expect(await answer).toMatchObject({ version: before + 1 });
      expect(await world.api.rows('SELECT id, amount FROM silver ORDER BY id')).toEqual(rows);
      expect((await world.api.ok('POST', '/verify', {})).ok).toBe(true);
    });
  });

  it('is not taken by a worker that is waiting for its attempts in order to stop', async () => {
    const { folder, world, started } = await controlPlaneAlone();
    await world.deploy({
      pipelines: { p: SILVER, other: 'CREATE MATERIALIZED VIEW slow AS SELECT 1 AS n' },
      jobs: { job: 'p', other: 'other' },
    });
    const worker = await startWorld(folder, { api: false });
    const paused = worker.pauseAt('before_commit', 'slow');
    await world.api.start('other');
    const release = await paused;
    const stopped = worker.server.close();

    expect((await world.api.ok('POST', '/tables/silver/quarantine/replay', REPLAY)).replayed).toBe(1);
    expect(started).toContain('Started to replay in silver');
    release();
    await stopped;
  });

  it("can't commit once its control plane has stopped showing that it waits", async () => {
    const world = await startWorld(await ProjectFolder.create('servers'));
    const id = randomUUID();
    await insertRequest(world.database, id, { kind: 'compact', table: 't' }, 5);
    const claim = (await claimRequest(world.database, id, 30))!;
    await world.database.rows('UPDATE operation_requests SET wanted_until = now()');
    expect(await setRequestLease(world.database, claim, 30)).toBe(false);
    expect(await answerRequest(world.database, claim, { state: 'done', result: {} })).toBe(false);
  });

  it('commits nothing once its caller has gone, or once it has been given to another worker', async () => {
    const world = await startWorld(await ProjectFolder.create('servers'));
    await quarantineOneRow(world);
    const isOver = () => eventually(() => expect(parquetFiles(world, 'silver')).toHaveLength(1));

    const caller = new AbortController();
    const abandoned = world.pauseAt('before_commit', 'replay silver');
    const request = {
      method: 'POST',
      body: JSON.stringify(REPLAY),
      headers: { authorization: `Bearer ${world.api.token}` },
    };
    fetch(`${world.api.url}/api/v1/tables/silver/quarantine/replay`, { ...request, signal: caller.signal }).catch(
      () => undefined,
    );
    const releaseAbandoned = await abandoned;
    caller.abort();
    await eventually(async () => expect(await world.database.rows('SELECT FROM operation_requests')).toEqual([]));
    releaseAbandoned();
    await isOver();
    expect(await world.api.values('silver')).toEqual([1]);

    const frozen = world.pauseAt('before_commit', 'replay silver');
    const answer = world.api.ok('POST', '/tables/silver/quarantine/replay', REPLAY);
    const releaseFrozen = await frozen;
    await world.database.rows('UPDATE operation_requests SET claim = gen_random_uuid(), lease_expires_at = now()');
    expect((await answer).replayed).toBe(1);
    releaseFrozen();
    await eventually(() => expect(parquetFiles(world, 'silver')).toHaveLength(2));
    expect(await world.api.values('silver')).toEqual([1, 2]);
  });
});
