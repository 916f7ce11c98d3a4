import { existsSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { Duplex } from 'node:stream';
import type { PGlite } from '@electric-sql/pglite';
import type pg from 'pg';

/**
 * PGlite never gives memory back, and the system caches the files anyway, so its own cache is small.
 * The others bound how much of the write-ahead log a checkpoint keeps for reuse.
 */
const SIZE_SETTINGS = ['shared_buffers=32MB', 'min_wal_size=32MB', 'max_wal_size=64MB'];

/**
 * PGlite, for ordinary `pg` clients. It has one session, so clients take turns: each keeps its turn from its first
 * message until the session is outside a transaction again. They share that session's settings and its LISTENs.
 */
export class EmbeddedPostgres {
  readonly poolConfig: pg.PoolConfig = { stream: () => new Wire(this), user: 'postgres', database: 'postgres' };
  readonly listeners = new Set<Wire>();
  private lastTurn = Promise.resolve();

  private constructor(private readonly postgres: PGlite) {}

  /** The caller must hold the folder's lock. */
  static async open(folder: string): Promise<EmbeddedPostgres> {
    const { PGlite } = await import('@electric-sql/pglite');
    if (!existsSync(folder)) {
      // A first start that is killed must leave no half-made database under the real name.
      const draft = `${folder}.new`;
      await rm(draft, { recursive: true, force: true });
      await (await PGlite.create(draft)).close();
      await rename(draft, folder);
    }
    const startParams = [...PGlite.defaultStartParams, ...SIZE_SETTINGS.flatMap((setting) => ['-c', setting])];
    const postgres = await PGlite.create(folder, { startParams });
    await postgres.exec("SET search_path = public, bullmq; SET TIME ZONE 'UTC'");
    return new EmbeddedPostgres(postgres);
  }

  /** Resolves, once it is the caller's turn, to the function that ends the turn. */
  takeTurn(): Promise<() => void> {
    const previous = this.lastTurn;
    return new Promise((granted) => {
      this.lastTurn = new Promise((ended) => {
        void previous.then(() => {
          granted(ended);
        });
      });
    });
  }

  async exchange(request: Buffer): Promise<Buffer[]> {
    const chunks: Buffer[] = [];
    // PGlite's `execProtocolRaw` also parses each reply, and keeps it for as long as the database is open.
    await this.postgres.execProtocolRawStream(request, { onRawData: (bytes) => chunks.push(Buffer.from(bytes)) });
    const reply = Buffer.concat(chunks);
    const messages: Buffer[] = [];
    for (let start = 0; start < reply.length;) {
      const message = reply.subarray(start, start + 1 + reply.readInt32BE(start + 1));
      start += message.length;
      if (kindOf(message) !== 'A') messages.push(message);
      else for (const listener of this.listeners) listener.push(message);
    }
    return messages;
  }

  async close(): Promise<void> {
    await this.takeTurn();
    // PGlite's runtime sets the exit code of the whole process as it stops.
    const { exitCode } = process;
    await this.postgres.close();
    process.exitCode = exitCode;
  }
}

const kindOf = (message: Buffer) => message.toString('latin1', 0, 1);

function encode(kind: string, body: string): Buffer {
  const message = Buffer.from(`${kind}\0\0\0\0${body}`, 'latin1');
  message.writeInt32BE(message.length - 1, 1);
  return message;
}

const AUTHENTICATED = encode('R', '\0\0\0\0');
const IDLE = encode('Z', 'I');

/** What `pg` takes for its socket. It relies on `pg` writing one whole message at a time. */
class Wire extends Duplex {
  private started = false;
  private request: Buffer[] = [];
  private endTurn: (() => void) | undefined;
  private work = Promise.resolve();

  constructor(private readonly server: EmbeddedPostgres) {
    super();
  }

  connect(): void {
    setImmediate(() => this.emit('connect'));
  }

  // The settings of a real socket mean nothing here.
  readonly setNoDelay = () => this;
  readonly setKeepAlive = () => this;
  readonly ref = () => this;
  readonly unref = () => this;

  override _read(): void {
    // Replies are pushed as they come.
  }

  override _write(message: Buffer, _encoding: BufferEncoding, done: () => void): void {
    const kind = this.started ? kindOf(message) : 'start';
    this.started = true;
    if (kind === 'start') this.push(Buffer.concat([AUTHENTICATED, IDLE]));
    else if (kind === 'X') this.destroy();
    else this.request.push(message);

    if (kind === 'Q' && /^\s*LISTEN\s/im.test(message.toString('utf8', 5))) this.server.listeners.add(this);
    // A simple query, or the Sync that ends an extended one.
    if (kind === 'Q' || kind === 'S') this.send(Buffer.concat(this.request.splice(0)));
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.server.listeners.delete(this);
    // A client that goes away inside a transaction would keep the turn for ever.
    this.work = this.work
      .then(() => this.endTurn && this.server.exchange(encode('Q', 'ROLLBACK\0')))
      .then(this.endOfTurn, this.endOfTurn);
    done(error);
  }

  private readonly endOfTurn = () => {
    this.endTurn?.();
    this.endTurn = undefined;
  };

  private send(request: Buffer): void {
    this.work = this.work
      .then(async () => {
        this.endTurn ??= await this.server.takeTurn();
        const reply = await this.server.exchange(request);
        if (reply.at(-1)?.equals(IDLE)) this.endOfTurn();
        // A real reply comes through the event loop. Without that, a busy client would starve timers and requests.
        setImmediate(() => this.push(Buffer.concat(reply)));
      })
      .catch((error: unknown) => {
        this.destroy(error instanceof Error ? error : new Error(String(error)));
      });
  }
}
