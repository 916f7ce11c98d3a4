import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import * as s3 from '@aws-sdk/client-s3';
import { Upload } from '@aws-sdk/lib-storage';
import { messageOf, required, type S3Settings, TidegateError } from '@tidegate/core';
import { AccessDenied } from './access.denied.js';
import type { FileStore, StoredFile } from './file.store.js';
import { S3Clients } from './s3.clients.js';

/** The size of each part of an upload. An upload has at most 10,000 parts, so this allows a file of 160 GB. */
const PART_BYTES = 16 * 1024 * 1024;

/** S3 copies no larger object in one request. */
const MAX_COPY_BYTES = 5 * 1000 ** 3;

function addressOf(location: string): { Bucket: string; Key: string } {
  const [Bucket = '', ...key] = location.slice('s3://'.length).split('/');
  return { Bucket, Key: key.join('/') };
}

/**
 * An object's modification time, cut to whole seconds, since a listing can be finer than a HEAD request. So that a change
 * within one second shows too, a fraction of a millisecond is added, which is made from the ETag.
 */
function timeOf(modified: Date | undefined, etag = ''): number {
  const fraction = (createHash('md5').update(etag.replaceAll('"', '')).digest().readUInt16BE() % 1024) / 1024;
  return Math.floor((modified?.getTime() ?? 0) / 1000) * 1000 + fraction;
}

function storedFile(location: string, size: number, modified: Date | undefined, etag: string | undefined): StoredFile {
  // A proxy may mark an ETag as weak, and some stores leave out its quotes.
  return { location, size, modifiedMs: timeOf(modified, etag), etag: etag?.replace(/^W\/|"/g, '') };
}

function httpStatusOf(error: unknown): number | undefined {
  return error instanceof s3.S3ServiceException ? error.$metadata.httpStatusCode : undefined;
}

function failure(location: string, cause: unknown): TidegateError {
  const status = httpStatusOf(cause);
  const reason = status === 403 ? 'access is denied' : messageOf(cause).replace(/\.$/, '');
  const message = `S3 failed at ${location}: ${reason}. Check the bucket, AWS_REGION, AWS_ENDPOINT_URL and the credentials.`;
  return status === 403 ? new AccessDenied(message, cause) : new TidegateError('storage_failed', message, { cause });
}

export class S3Store implements FileStore {
  private readonly clients: S3Clients;

  constructor(settings: S3Settings) {
    this.clients = new S3Clients(settings);
  }

  async *list(folder: string): AsyncIterable<StoredFile> {
    const { Bucket } = addressOf(folder);
    for await (const { Contents = [] } of this.pages(folder)) {
      for (const { Key = '', Size = 0, LastModified, ETag } of Contents) {
        if (Key.endsWith('/')) continue;
        yield storedFile(`s3://${Bucket}/${Key}`, Size, LastModified, ETag);
      }
    }
  }

  async folders(folder: string): Promise<string[]> {
    const names: string[] = [];
    for await (const { CommonPrefixes = [] } of this.pages(folder, '/'))
      names.push(...CommonPrefixes.map(({ Prefix = '' }) => Prefix.split('/').at(-2) ?? ''));
    return names;
  }

  async stat(location: string): Promise<StoredFile | undefined> {
    const address = addressOf(location);
    if (!address.Key) return undefined;
    const request = this.clientFor(location).send(new s3.HeadObjectCommand(address));
    const head = await unlessAbsent(location, request);
    if (!head) return undefined;
    return storedFile(location, head.ContentLength ?? 0, head.LastModified, head.ETag);
  }

  async read(location: string, abortSignal?: AbortSignal): Promise<Readable | undefined> {
    const request = this.clientFor(location).send(new s3.GetObjectCommand(addressOf(location)), { abortSignal });
    const answer = await unlessAbsent(location, request);
    const body = answer?.Body;
    if (!(body instanceof Readable)) return undefined;
    // An error that comes before anyone reads would end the process. The reader still gets it.
    body.on('error', () => undefined);
    if (answer?.ContentLength !== undefined) return body;
    const checked = Readable.from(this.checkedForLength(location, body), { objectMode: false });
    return checked.on('close', () => body.destroy());
  }

  scan(location: string, signal?: AbortSignal): Promise<Readable | undefined> {
    return this.read(location, signal);
  }

  async readText(location: string): Promise<string | undefined> {
    const content = await this.read(location);
    return content && text(content);
  }

  /** A body that came without its length, as through some proxies, can end early without an error. */
  private async *checkedForLength(location: string, body: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
    let received = 0;
    for await (const chunk of body) {
      received += chunk.length;
      yield chunk;
    }
    const size = (await this.stat(location))?.size ?? received;
    if (received !== size) throw new Error(`${received} of its ${size} bytes arrived`);
  }

  async write(location: string, Body: string | Readable, signal?: AbortSignal): Promise<void> {
    const upload = new Upload({
      client: this.clientFor(location),
      params: { ...addressOf(location), Body },
      partSize: PART_BYTES,
    });
    const abort = () => void upload.abort();
    signal?.addEventListener('abort', abort);
    try {
      signal?.throwIfAborted();
      await upload.done();
    } catch (cause) {
      signal?.throwIfAborted();
      throw failure(location, cause);
    } finally {
      signal?.removeEventListener('abort', abort);
    }
  }

  async create(location: string, Body: string): Promise<boolean> {
    try {
      await this.clientFor(location).send(new s3.PutObjectCommand({ ...addressOf(location), Body, IfNoneMatch: '*' }));
      return true;
    } catch (cause) {
      const status = httpStatusOf(cause);
      if (status === 412) return false;
      // 409 means that another write of this key was under way.
      if (status === 409 && (await this.stat(location))) return false;
      if (status !== 501) throw failure(location, cause);
    }
    // Some compatible stores have no conditional writes. Checking first is the best that they allow.
    if (await this.stat(location)) return false;
    await this.write(location, Body);
    return true;
  }

  async copy(from: string, to: string): Promise<void> {
    const { size } = required(await this.stat(from), from);
    if (size > MAX_COPY_BYTES) return this.write(to, required(await this.read(from), from));
    const { Bucket, Key } = addressOf(from);
    const CopySource = [Bucket, ...Key.split('/')].map(encodeURIComponent).join('/');
    try {
      await this.clientFor(to).send(new s3.CopyObjectCommand({ ...addressOf(to), CopySource }));
    } catch (cause) {
      throw failure(to, cause);
    }
  }

  // S3 has no folders, and what it has taken is durable.
  readonly prepare = () => Promise.resolve();
  readonly flush = () => Promise.resolve();

  async remove(location: string): Promise<void> {
    await unlessAbsent(location, this.clientFor(location).send(new s3.DeleteObjectCommand(addressOf(location))));
  }

  async removeAll(location: string): Promise<void> {
    for await (const file of this.list(location)) await this.remove(file.location);
    await this.remove(location);
  }

  close(): void {
    this.clients.close();
  }

  private clientFor(location: string): s3.S3Client {
    return this.clients.of(addressOf(location).Bucket);
  }

  private async *pages(folder: string, Delimiter?: string): AsyncIterable<s3.ListObjectsV2CommandOutput> {
    const { Bucket, Key } = addressOf(folder);
    try {
      yield* s3.paginateListObjectsV2(
        { client: this.clientFor(folder) },
        { Bucket, Prefix: Key && `${Key}/`, Delimiter },
      );
    } catch (cause) {
      throw failure(folder, cause);
    }
  }
}

function unlessAbsent<Answer>(location: string, request: Promise<Answer>): Promise<Answer | undefined> {
  return request.catch((cause: unknown) => {
    if (cause instanceof s3.NotFound || cause instanceof s3.NoSuchKey) return undefined;
    throw failure(location, cause);
  });
}
