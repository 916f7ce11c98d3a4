import { TidegateApiError, TidegateClient } from '@tidegate/client';
import { expect, it } from 'vitest';
import { example, retract } from '../support/gate.example.js';
import { hasServers } from '../support/project.folder.js';
import { useWorld } from '../support/world.js';

const world = useWorld(hasServers ? 'servers' : 'embedded');
const connect = (more = {}) => new TidegateClient({ url: `${world.api.url}/`, token: world.api.token, ...more });

it('starts a run, waits for it, and repairs it', async () => {
  const client = connect();
  await world.deploy(example());
  world.deliver('1', [[1, 10]]);
  world.deliver('2', [[2, -5]]);
  const started = await client.start('nightly', { idempotencyKey: 'tonight' });
  expect((await client.start('nightly', { idempotencyKey: 'tonight' })).id).toBe(started.id);
  const failed = await client.wait(started);
  expect([failed.state, failed.tasks[1]?.error?.code]).toEqual(['FAILED', 'validation_failed']);

  await retract(world, 'bronze', '2.csv');
  expect(await client.wait(await client.repair(failed.id, { reason: 'Retracted' }))).toMatchObject({
    state: 'SUCCESS',
    repairs: 1,
  });
  expect((await client.query('SELECT id FROM bronze', { passed: true })).rows).toEqual([[1]]);
  expect((await client.api.GET('/api/v1/tables')).data?.items).toHaveLength(3);
});

it("throws the server's errors with their codes", async () => {
  await expect(connect().start('absent')).rejects.toMatchObject({ status: 404, code: 'job_not_found' });
  await expect(connect({ token: 'wrong' }).wait('any')).rejects.toBeInstanceOf(TidegateApiError);
});

it('waits through an outage, and stops waiting when it is told to', async () => {
  await world.deploy(example());
  world.deliver('1', [[1, 10]]);
  const paused = world.pauseAt('before_commit', 'bronze');
  const run = await connect().start('nightly');
  const release = await paused;
  const stop = new AbortController();
  await expect(connect().wait(run, { signal: stop.signal, onProgress: () => stop.abort() })).rejects.toMatchObject({
    name: 'AbortError',
  });

  release();
  const failures = [
    () => Promise.reject(new TypeError('fetch failed')),
    () => Promise.resolve(new Response('Bad gateway', { status: 502 })),
  ];
  const flaky = connect({ fetch: (request: Request) => failures.shift()?.() ?? fetch(request) });
  expect([(await flaky.wait(run)).state, failures]).toEqual(['SUCCESS', []]);
});
