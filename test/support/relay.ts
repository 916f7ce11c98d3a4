import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { onTestFinished } from 'vitest';

interface Link {
  client: Socket;
  server: Socket;
}

/** A TCP relay to a server on loopback, which a test can make misbehave. It ends with the test. */
export async function startRelay(target: string) {
  const links = new Set<Link>();
  const silenced = new Set<Link>();
  let targetPort = Number(new URL(target).port);
  let trap: { text: string; spring: (link: Link, bytes: Buffer) => void } | undefined;

  const relay = createServer((client) => {
    const link = { client, server: connect(targetPort, '127.0.0.1') };
    links.add(link);
    for (const socket of [client, link.server]) socket.setNoDelay().on('error', () => undefined);
    client.on('close', () => link.server.end());
    link.server.on('close', () => client.end());
    link.server.on('data', (bytes) => silenced.has(link) || client.write(bytes));
    client.on('data', (bytes) => {
      if (silenced.has(link)) return;
      if (!trap || !bytes.includes(trap.text)) return void link.server.write(bytes);
      trap.spring(link, bytes);
      trap = undefined;
    });
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    relay.close();
    for (const { client, server } of links) for (const socket of [client, server]) socket.destroy();
  });

  return {
    url: Object.assign(new URL(target), { port: (relay.address() as AddressInfo).port }).href,
    /** Swallows the traffic of the connections that are open, and closes none. New ones work. */
    silence() {
      for (const link of links) silenced.add(link);
    },
    /** Leads new connections to another port, as a name does after a failover. */
    redirect(port: number) {
      targetPort = port;
    },
    /** Holds back the next message to the server that has this text. Resolves, once there is one, to what can become of it. */
    hold(text: string) {
      return new Promise<{ pass(): void; cut(): void }>((held) => {
        trap = {
          text,
          spring: ({ client, server }, bytes) => held({ pass: () => server.write(bytes), cut: () => client.destroy() }),
        };
      });
    },
  };
}
