import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';

/** The ways in which a store, or a proxy before it, can behave that SeaweedFS can't be made to. */
interface Quirks {
  /** The region of each bucket that is not in us-east-1. */
  regions?: Record<string, string>;
  /** Keys for which HEAD is denied. */
  denied?: string[];
  /** How much later HEAD dates an object than the listing does. */
  headLaterMs?: number;
  /** How each of the next downloads ends early. */
  cuts?: ('no length' | 'full length' | 'short length')[];
}

const MODIFIED = Date.parse('2026-01-02T03:04:05.600Z');

/** The little of S3 that reading files needs, on loopback. Objects are by `bucket/key`. */
export class S3Mock {
  objects: Record<string, string> = {};
  quirks: Quirks = {};
  redirects = 0;
  private readonly server = createServer((request, response) => this.answer(request, response));

  /** Gives the settings that lead to it. */
  async start(): Promise<Record<string, string>> {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    return {
      AWS_ENDPOINT_URL: `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`,
      AWS_REGION: 'us-east-1',
      AWS_ACCESS_KEY_ID: 'test-key',
      AWS_SECRET_ACCESS_KEY: 'test-secret-of-the-bucket',
    };
  }

  stop(): void {
    this.server.close().closeAllConnections();
  }

  private answer(request: IncomingMessage, response: ServerResponse): void {
    const url = new URL(request.url ?? '', 'http://127.0.0.1');
    const name = decodeURIComponent(url.pathname.slice(1));
    const bucket = name.split('/')[0] ?? '';
    const region = this.quirks.regions?.[bucket] ?? 'us-east-1';
    const body = this.objects[name];
    if (!request.headers.authorization?.includes(`/${region}/s3/`)) {
      this.redirects++;
      response.writeHead(301, { 'x-amz-bucket-region': region }).end('<Error><Code>PermanentRedirect</Code></Error>');
    } else if (url.searchParams.has('list-type')) {
      response.end(this.listing(bucket, url.searchParams.get('prefix') ?? ''));
    } else if (this.quirks.denied?.includes(name)) {
      response.writeHead(403).end();
    } else if (body === undefined) {
      response.writeHead(404).end('<Error><Code>NoSuchKey</Code></Error>');
    } else if (request.method === 'HEAD') {
      const modified = new Date(MODIFIED + (this.quirks.headLaterMs ?? 0)).toUTCString();
      response.writeHead(200, { 'content-length': body.length, etag: etagOf(body), 'last-modified': modified }).end();
    } else {
      this.send(body, response);
    }
  }

  private send(body: string, response: ServerResponse): void {
    const cut = this.quirks.cuts?.shift();
    const sent = cut ? body.slice(0, body.indexOf('\n', body.indexOf('\n') + 1) + 1) : body;
    if (cut !== 'no length') response.setHeader('content-length', cut === 'full length' ? body.length : sent.length);
    response.write(sent, () => (cut === 'full length' ? response.destroy() : response.end()));
  }

  private listing(bucket: string, prefix: string): string {
    const entries = Object.entries(this.objects)
      .filter(([name]) => name.startsWith(`${bucket}/${prefix}`))
      .map(
        ([name, body]) => `<Contents><Key>${name.slice(bucket.length + 1)}</Key><Size>${body.length}</Size>
          <ETag>${etagOf(body)}</ETag><LastModified>${new Date(MODIFIED).toISOString()}</LastModified></Contents>`,
      );
    return `<ListBucketResult>${entries.join('')}</ListBucketResult>`;
  }
}

const etagOf = (body: string) => `"${createHash('md5').update(body).digest('hex')}"`;
