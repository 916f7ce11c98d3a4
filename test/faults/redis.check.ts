import { execFileSync, spawn } from 'node:child_process';
import { describe, expect, it, onTestFinished } from 'vitest';
import { eventually } from '../support/api.js';
import { freePort } from '../support/free.port.js';
import { findProgram, printed, startRedis, stop } from '../support/private.servers.js';
import { hasServers, ProjectFolder } from '../support/project.folder.js';
import { copies } from '../support/projects.js';
import { startRelay } from '../support/relay.js';
import { startWorld, type World } from '../support/world.js';

const PROJECT = { pipelines: { p: copies('t', 'range(1)') }, jobs: { job: 'p' } };

async function startOwnRedis() {
  const redis = await startRedis();
  onTestFinished(redis.stop);
  return {
    ...redis,
    send: (...words: string[]) => execFileSync(findProgram('redis-cli')!, ['-u', redis.url, ...words]),
  };
}

const folderOn = (url: string) =>
  ProjectFolder.create('servers', { TIDEGATE_REDIS_URL: url, TIDEGATE_LEASE_SECONDS: '2' });
const readiness = async ({ api }: World) => (await fetch(`${api.url}/readyz`)).status;
const queueFinding = async ({ api }: World) =>
  (await api.ok('GET', '/doctor')).items.find(({ check }) => check === 'queue');

describe.skipIf(!hasServers)('the queue in Redis', () => {
  it('is not called healthy while Redis is a replica, and goes on once it is a primary again', async () => {
    const [redis, primary] = [await startOwnRedis(), await startOwnRedis()];
    const world = await startWorld(await folderOn(redis.url));
    await world.deploy(PROJECT);
    await world.api.runGreen('job');

    redis.send('REPLICAOF', '127.0.0.1', String(primary.port));
    await eventually(async () => {
      expect(await queueFinding(world)).toMatchObject({ state: 'failed', message: expect.stringContaining('replica') });
    });
    await eventually(async () => expect(await readiness(world)).toBe(503));
    const waiting = await world.api.start('job');

    redis.send('REPLICAOF', 'NO', 'ONE');
    expect((await world.api.finished(waiting)).state).toBe('SUCCESS');
    await eventually(async () => expect(await readiness(world)).toBe(200));
  });

  it('follows a failover to the new primary behind the same address', async () => {
    const [old, next] = [await startOwnRedis(), await startOwnRedis()];
    const address = await startRelay(old.url);
    const world = await startWorld(await folderOn(address.url));
    await world.deploy(PROJECT);
    await world.api.runGreen('job');

    address.redirect(next.port);
    old.send('REPLICAOF', '127.0.0.1', String(next.port));
    await world.api.runGreen('job');
    expect((await queueFinding(world)).state).toBe('ok');
  });

  it('refuses Redis Cluster at the start', async () => {
    const [port, busPort] = [await freePort(), await freePort()];
    const folder = await folderOn(`redis://127.0.0.1:${port}`);
    const options = `--bind 127.0.0.1 --port ${port} --cluster-enabled yes --cluster-port ${busPort}`;
    const redis = spawn(findProgram('redis-server')!, options.split(' '), { cwd: folder.path });
    onTestFinished(() => stop(redis, 'SIGKILL'));
    await printed(redis, /Ready to accept connections/);
    await expect(startWorld(folder)).rejects.toThrow(/Redis Cluster.*cluster mode off/);
  });

  it('leaves a control plane with no worker ready while Redis is down', async () => {
    const redis = await startOwnRedis();
    const world = await startWorld(await folderOn(redis.url), { worker: false });
    await world.deploy(PROJECT);
    await redis.stop();
    await eventually(async () => expect((await queueFinding(world)).message).toContain("Redis can't be reached"));
    expect(await readiness(world)).toBe(200);
    expect((await world.api.start('job')).state).toBe('QUEUED');
  });
});
