import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { expect, it, onTestFinished } from 'vitest';
import { hasServers, ProjectFolder } from '../support/project.folder.js';

/** A way to PostgreSQL that breaks for good at the first statement with this text. Returns its URL. */
async function breakingAt(text: string, target: URL): Promise<string> {
  const sockets: Socket[] = [];
  const server = createServer((near) => {
    const far = connect(Number(target.port), '127.0.0.1');
    sockets.push(near, far);
    for (const socket of [near, far]) socket.on('error', () => undefined);
    far.pipe(near);
    near.on('data', (data) => {
      if (!data.includes(text)) return void far.write(data);
      server.close();
      for (const socket of sockets) socket.destroy();
    });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  const url = new URL(target);
  url.port = String((server.address() as AddressInfo).port);
  return url.href;
}

it.skipIf(!hasServers).each(['lake_tables', 'INTO workers'])(
  'ends a worker that loses PostgreSQL as it starts, at a statement with %s',
  { timeout: 60_000 },
  async (text) => {
    const folder = await ProjectFolder.create('servers');
    folder.env.TIDEGATE_DATABASE_URL = await breakingAt(text, new URL(folder.env.TIDEGATE_DATABASE_URL!));
    const worker = folder.spawn('dist/tidegate.cjs', ['worker']);
    expect(await once(worker, 'exit')).toEqual([1, null]);
  },
);
