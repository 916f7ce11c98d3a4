import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import * as s3 from '@aws-sdk/client-s3';
import { Upload } from '@aws-sdk/lib-storage';
import { messageOf, TidegateError, type S3Settings } from '@tidegate/core';
import type { FileStore, StoredFile } from './file.store.js';

/** An upload has at most 10,000 parts, so this allows a file of 160 GB. */
const PART_BYTES = 16 * 1024 * 1024;

function addressOf(location: string): { Bucket: string; Key: string } {
  const [Bucket = '', ...key] = location.slice('s3://'.length).split('/');
  return { Bucket, Key: key.join('/') };
}

/**
 * A listing can tell the time more finely than a look at one object, which has whole seconds. So that a change within one
 * second shows too, the ETag gives the time a fraction of a millisecond.
 */
function timeOf(modified: Date | undefined, etag = ''): number {
  const fraction = (createHash('md5').update(etag.replaceAll('"', '')).digest().readUInt16BE() % 1024) / 1024;
  return Math.floor((modified?.getTime() ?? 0) / 1000) * 1000 + fraction;
}

function failure(location: string, cause: unknown): TidegateError {
  const status = cause instanceof s3.S3ServiceException ? cause.$metadata.httpStatusCode : undefined;
  const reason = status === 403 ? 'access is denied' : messageOf(cause).replace(/\.$/, '');
  const message = `S3 failed at ${location}: ${reason}. Check the bucket, AWS_REGION, AWS_ENDPOINT_URL and the credentials.`;
  return new TidegateError('storage_failed', message, { cause });
}

export class S3Store implements FileStore {
  private readonly client: s3.S3Client;

  constructor({ endpoint, region, credentials }: S3Settings) {
    // The package's range of Node versions is ours to keep, and nothing that an operator can act on.
    process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
    this.client = new s3.S3Client({
      ...{ region, credentials, endpoint, maxAttempts: 5 },
      requestHandler: { connectionTimeout: 10_000, socketTimeout: 60_000 },
      // Compatible stores often lack a host name for each bucket, and the newer checksums.
      ...(endpoint && {
        forcePathStyle: true,
        region: region ?? 'us-east-1',
        requestChecksumCalculation: 'WHEN_REQUIRED',
        responseChecksumValidation: 'WHEN_REQUIRED',
      }),
    });
  }

  async *list(folder: string): AsyncIterable<StoredFile> {
    const { Bucket } = addressOf(folder);
    for await (const { Contents = [] } of this.pages(folder)) {
      for (const { Key = '', Size = 0, LastModified, ETag } of Contents) {
        if (Key.endsWith('/')) continue;
        yield { location: `s3://${Bucket}/${Key}`, size: Size, modifiedMs: timeOf(LastModified, ETag) };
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
    const head = address.Key && (await unlessAbsent(location, this.client.send(new s3.HeadObjectCommand(address))));
    if (!head) return undefined;
    return { location, size: head.ContentLength ?? 0, modifiedMs: timeOf(head.LastModified, head.ETag) };
  }

  async read(location: string, abortSignal?: AbortSignal): Promise<Readable | undefined> {
    const request = this.client.send(new s3.GetObjectCommand(addressOf(location)), { abortSignal });
    const body = (await unlessAbsent(location, request))?.Body;
    // An error that comes before anyone reads would end the process. The reader still gets it.
    return body instanceof Readable ? body.on('error', () => undefined) : undefined;
  }

  async write(location: string, Body: string | Readable, signal?: AbortSignal): Promise<void> {
    const upload = new Upload({ client: this.client, params: { ...addressOf(location), Body }, partSize: PART_BYTES });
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

  // S3 has no folders, and what it has taken is durable.
  readonly prepare = () => Promise.resolve();
  readonly flush = () => Promise.resolve();

  async remove(location: string): Promise<void> {
    await unlessAbsent(location, this.client.send(new s3.DeleteObjectCommand(addressOf(location))));
  }

  async removeAll(location: string): Promise<void> {
    for await (const file of this.list(location)) await this.remove(file.location);
    await this.remove(location);
  }

  close(): void {
    this.client.destroy();
  }

  private async *pages(folder: string, Delimiter?: string): AsyncIterable<s3.ListObjectsV2CommandOutput> {
    const { Bucket, Key } = addressOf(folder);
    try {
      yield* s3.paginateListObjectsV2({ client: this.client }, { Bucket, Prefix: Key && `${Key}/`, Delimiter });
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
