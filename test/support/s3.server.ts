import { spawn } from 'node:child_process';
import { mkdtempSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import {
  CreateBucketCommand,
  GetObjectCommand,
  paginateListObjectsV2,
  PutObjectCommand,
  S3Client,
} from '@aws-sdk/client-s3';
import { inject } from 'vitest';
import { eventually } from './api.js';
import { freePort } from './free.port.js';
import { findProgram, stop } from './private.servers.js';

const [accessKeyId, secretAccessKey] = ['test-key', 'test-secret-of-the-bucket'];

/** SeaweedFS on loopback, with the buckets `lake` and `landing`. */
export async function startS3() {
  const program = findProgram('weed');
  if (!program) throw new Error("This needs SeaweedFS's `weed` on PATH. See docs/development.md.");
  const folder = mkdtempSync(path.join(inject('scratch'), 's3-'));
  const identity = {
    name: 'test',
    credentials: [{ accessKey: accessKeyId, secretKey: secretAccessKey }],
    actions: ['Admin'],
  };
  writeFileSync(path.join(folder, 's3.json'), JSON.stringify({ identities: [identity] }));
  const ports: Record<string, number> = {};
  for (const part of ['master', 'volume', 'filer', 's3'])
    for (const name of ['port', 'port.grpc']) ports[`${part}.${name}`] = await freePort();
  const flags = {
    ...{
      ...ports,
      dir: folder,
      ip: '127.0.0.1',
      'ip.bind': '127.0.0.1',
      s3: true,
      's3.config': 's3.json',
      's3.port.iceberg': 0,
    },
    ...{ 'master.telemetry': false, 'master.volumeSizeLimitMB': 256, 'volume.max': 100, 'volume.minFreeSpace': 0 },
  };
  const child = spawn(program, ['server', ...Object.entries(flags).map(([name, value]) => `-${name}=${value}`)], {
    cwd: folder,
    stdio: 'ignore',
  });

  const endpoint = `http://127.0.0.1:${ports['s3.port']}`;
  const client = new S3Client({
    endpoint,
    region: 'us-east-1',
    forcePathStyle: true,
    credentials: { accessKeyId, secretAccessKey },
  });
  const put = (Key: string, Body: string | Buffer, Bucket = 'landing') =>
    client.send(new PutObjectCommand({ Bucket, Key, Body }));
  for (const Bucket of ['lake', 'landing']) await eventually(() => client.send(new CreateBucketCommand({ Bucket })));
  await eventually(() => put('_ready', 'x'.repeat(5000)));
  return {
    env: {
      AWS_ENDPOINT_URL: endpoint,
      AWS_REGION: 'us-east-1',
      AWS_ACCESS_KEY_ID: accessKeyId,
      AWS_SECRET_ACCESS_KEY: secretAccessKey,
      AWS_EC2_METADATA_DISABLED: 'true',
    },
    put,
    async get(Key: string) {
      const { Body } = await client.send(new GetObjectCommand({ Bucket: 'lake', Key }));
      return Buffer.from(await Body!.transformToByteArray());
    },
    async list(Prefix: string) {
      const objects: { Key?: string; ETag?: string; Size?: number }[] = [];
      for await (const { Contents = [] } of paginateListObjectsV2({ client }, { Bucket: 'lake', Prefix }))
        objects.push(...Contents);
      return objects;
    },
    stop: () => stop(child, 'SIGKILL'),
  };
}
