import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import { z } from 'zod';

// A backup is a tar file: the header, then lake/CATALOG/SCHEMA/TABLE/FILE, then database/TABLE.jsonl, and last the
// SHA-256 of each of those. Delta logs are left out, since the database's versions give them again.
export const HEADER = 'tidegate-backup.json';
export const CHECKSUMS = 'checksums.json';

export const headerSchema = z.object({
  format: z.literal(1),
  tidegate: z.string(),
  made_at: z.string(),
  migrations: z.array(z.string()),
});

export type BackupHeader = z.output<typeof headerSchema>;

/** Passes content on, and notes its hash once all of it has gone by. */
export function hashing(name: string, content: AsyncIterable<Buffer>, hashes: Map<string, string>): Readable {
  async function* chunks() {
    const hash = createHash('sha256');
    for await (const chunk of content) {
      hash.update(chunk);
      yield chunk;
    }
    hashes.set(name, hash.digest('hex'));
  }
  return Readable.from(chunks(), { objectMode: false });
}
