import { open } from 'node:fs/promises';

/** Enough for the header and the first rows of nearly any file. */
export const HEAD_BYTES = 256 * 1024;

/** Up to `length` bytes from the start of a file. */
export const readHead = (file: string, length: number) => readEdge(file, 'start', length);

/** Up to `length` bytes from the end of a file. */
export const readTail = (file: string, length: number) => readEdge(file, 'end', length);

async function readEdge(file: string, edge: 'start' | 'end', length: number): Promise<Buffer> {
  const handle = await open(file);
  try {
    const { size } = await handle.stat();
    const buffer = Buffer.alloc(Math.min(length, size));
    await handle.read(buffer, 0, buffer.length, edge === 'end' ? size - buffer.length : 0);
    return buffer;
  } finally {
    await handle.close();
  }
}
