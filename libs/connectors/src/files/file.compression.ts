import { createReadStream, createWriteStream } from 'node:fs';
import path from 'node:path';
import { Transform } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { messageOf } from '@tidegate/core';
import type { CopyOptions } from '../scratch.js';
import { readHead } from './file.bytes.js';

export interface Compression {
  name: 'gzip' | 'zstd' | 'bzip2';
  /** The endings of the names of such files. */
  endings: readonly string[];
  /** Matches the file's first bytes, in hexadecimal. */
  start: RegExp;
  /** The libraries are loaded only when a file needs them. */
  newDecoder(): Promise<NodeJS.ReadWriteStream>;
}

const COMPRESSIONS: readonly Compression[] = [
  { name: 'gzip', endings: ['.gz'], start: /^1f8b/, newDecoder: () => Promise.resolve(createGunzip()) },
  // A file starts with a frame of data, or with one that is to be skipped, as pzstd writes it.
  { name: 'zstd', endings: ['.zst', '.zstd'], start: /^(?:28b52ffd|5.2a4d18)/, newDecoder: newZstdDecoder },
  {
    name: 'bzip2',
    endings: ['.bz2'],
    // "BZh" and a digit could start a header, so the mark of the first block, or of the end, must follow.
    start: /^425a683[1-9](?:314159265359|177245385090)/,
    newDecoder: async () => (await import('unbzip2-stream')).default(),
  },
];

const LONGEST_START_BYTES = 10;

const isNamedAs = (file: string, { endings }: Compression) => endings.includes(path.extname(file).toLowerCase());

/** A path without the ending that says how its file is compressed. */
export function withoutCompression(file: string): string {
  return COMPRESSIONS.some((compression) => isNamedAs(file, compression))
    ? file.slice(0, -path.extname(file).length)
    : file;
}

async function newZstdDecoder(): Promise<Transform> {
  const { Decompress } = await import('fzstd');
  const decoder = new Decompress((bytes) => stream.push(Buffer.from(bytes)));
  const feed = (bytes: Uint8Array, isLast: boolean, done: (error?: Error) => void) => {
    try {
      decoder.push(bytes, isLast);
      done();
    } catch (error) {
      done(new Error(messageOf(error)));
    }
  };
  const stream: Transform = new Transform({
    transform: (bytes: Buffer, _encoding, done) => feed(bytes, false, done),
    flush: (done) => feed(new Uint8Array(), true, done),
  });
  return stream;
}

/**
 * Gives an unpacked copy of a compressed file, and any other file itself. The engine could unpack some, but would not
 * report a file that is cut short.
 */
export async function unpacked(
  file: string,
  { scratch, signal }: CopyOptions,
): Promise<{ path: string; compression: Compression['name'] | undefined }> {
  const start = (await readHead(file, LONGEST_START_BYTES)).toString('hex');
  const compression = COMPRESSIONS.find((each) => each.start.test(start));
  if (!compression) {
    const named = COMPRESSIONS.find((each) => isNamedAs(file, each));
    if (named)
      throw new Error(
        `it is named ${path.extname(file)}, and is not in ${named.name} format. Deliver it again, or rename it.`,
      );
    return { path: file, compression: undefined };
  }

  const copy = await scratch.newPath();
  try {
    await pipeline(createReadStream(file), await compression.newDecoder(), createWriteStream(copy), { signal });
  } catch (cause) {
    const isOfDisk = cause instanceof Error && 'syscall' in cause;
    if (isOfDisk) throw cause;
    throw new Error(`it is cut short or corrupt, and does not unzip as ${compression.name}. Deliver it again.`, {
      cause,
    });
  }
  return { path: copy, compression: compression.name };
}
