import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type Server } from 'node:net';

const FIRST_PORT = 12_000;
const PORT_COUNT = 10_000;

async function listenIfFree(port: number): Promise<Server | undefined> {
  const server = createServer().listen(port, '127.0.0.1');
  try {
    await once(server, 'listening');
    return server;
  } catch (error: any) {
    if (error.code === 'EADDRINUSE') return undefined;
    throw error;
  }
}

/**
 * A port for a program that is about to start, which stays free until that program takes it.
 *
 * The system hands out ports from 32768 up, also to outgoing connections, so the port is below those. To keep it from
 * other tests, this process listens on a second port, `PORT_COUNT` higher, for as long as it lives.
 */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = FIRST_PORT + randomInt(PORT_COUNT);
    const reservation = await listenIfFree(port + PORT_COUNT);
    reservation?.unref();
    const trial = reservation && (await listenIfFree(port));
    if (!trial) continue;
    await once(trial.close(), 'close');
    return port;
  }
}
