import { Socket } from 'node:net';
import pg from 'pg';

/**
 * Asks a connection that has been quiet for so long whether it still leads anywhere, and destroys it if it doesn't.
 * A connection that only listens would never find out. The client's own `query_timeout` limits the wait for the answer.
 */
export function probeWhenQuiet(client: pg.PoolClient, seconds: number): void {
  if (!(client instanceof pg.Client)) return;
  const { stream } = client.connection;
  if (!(stream instanceof Socket)) return;
  stream.setTimeout(seconds * 1000).on('timeout', () => {
    client.query('SELECT').catch((error: unknown) => {
      // A refusal is an answer too.
      if (!(error instanceof pg.DatabaseError)) stream.destroy();
    });
  });
}
