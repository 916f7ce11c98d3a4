import { createHash } from 'node:crypto';
import { type Rename, TidegateError } from '@tidegate/core';
import { renameIn, type Sql } from '@tidegate/database';
import { OperationKeyEntity } from './entities/operation-key.entity.js';

/** A caller's Idempotency-Key, with what it was sent for. Each table has keys of its own. */
export interface OperationKey {
  table: string;
  key: string;
  requestHash: string;
}

export function operationKey(table: string, key: string, request: object): OperationKey {
  return { table, key, requestHash: createHash('sha256').update(JSON.stringify(request)).digest('hex') };
}

/** The answer of the operation that was committed with this key, if one was. */
export async function findKeyedAnswer(
  sql: Sql,
  { table, key, requestHash }: OperationKey,
): Promise<object | undefined> {
  const earlier = await sql.repository(OperationKeyEntity).findOneBy({ table_name: table, key });
  if (earlier && earlier.request_hash !== requestHash) {
    throw new TidegateError(
      'idempotency_key_reused',
      'This Idempotency-Key has changed the table already, with another request. Use a new key.',
    );
  }
  return earlier?.answer;
}

/** Call it in the operation's own transaction, so that the change and its key commit together. */
export async function saveKeyedAnswer(
  sql: Sql,
  { table, key, requestHash }: OperationKey,
  answer: object,
): Promise<void> {
  await sql.repository(OperationKeyEntity).insert({ table_name: table, key, request_hash: requestHash, answer });
}

export function renameInOperationKeys(sql: Sql, rename: Rename): Promise<void> {
  return renameIn(sql, rename, { table: 'operation_keys', owner: 'table_name' });
}
