import { createHash } from 'node:crypto';
import { TidegateError } from '@tidegate/core';

/** The hash by which a request that comes again with its Idempotency-Key is known. It is stored, so it must never change. */
export function hashOfRequest(request: object): string {
  return createHash('sha256').update(JSON.stringify(request)).digest('hex');
}

/** Throws unless the run or backfill that a key has started was asked for with the same request. */
export function requireSameRequest(
  kind: 'run' | 'backfill',
  earlier: { id: string; request_hash: string | null },
  hash: string,
): void {
  if (earlier.request_hash === hash) return;
  const message = `This Idempotency-Key started the ${kind} ${earlier.id}, with another request. Use a new key.`;
  throw new TidegateError('idempotency_key_reused', message);
}
