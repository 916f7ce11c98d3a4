import type { Sql } from '@tidegate/database';
import { currentSpan } from '@tidegate/runtime';
import { OperationRequestEntity } from './entities/operation-request.entity.js';
import type { OperationAnswer, OperationRequest } from './operation.request.js';

/** One process's right to run an operation, and to answer it. */
export interface OperationClaim {
  id: string;
  claim: string;
  request: OperationRequest;
  traceparent: string | null;
}

export type RequestStatus = Pick<OperationRequestEntity, 'claim' | 'answer'> & { is_lease_over: boolean };

/** An operation must not change a table long after its caller was told that the connection broke. */
const WANTED_UNTIL = "now() + interval '10 seconds'";

/** Offers an operation to the workers, which have so many seconds to claim it. */
export function insertRequest(sql: Sql, id: string, request: OperationRequest, seconds: number): Promise<void> {
  return sql.write(
    `INSERT INTO operation_requests (id, request, lease_expires_at, wanted_until, traceparent)
     VALUES ($1, $2, now() + make_interval(secs => $3), ${WANTED_UNTIL}, $4)`,
    [id, JSON.stringify(request), seconds, currentSpan()?.traceparent],
  );
}

/** Notes that the caller is still waiting. */
export function keepWanting(sql: Sql, id: string): Promise<void> {
  return sql.write(`UPDATE operation_requests SET wanted_until = ${WANTED_UNTIL} WHERE id = $1`, [id]);
}

/** Takes an operation from a worker whose lease is over, and offers it again. False where it has been answered or renewed. */
export function offerAgain(sql: Sql, id: string, seconds: number): Promise<boolean> {
  return sql.won(
    `UPDATE operation_requests SET claim = NULL, lease_expires_at = now() + make_interval(secs => $2)
     WHERE id = $1 AND answer IS NULL AND lease_expires_at <= now() RETURNING id`,
    [id, seconds],
  );
}

/** Claims an operation that nobody has, and that is still wanted. */
export function claimRequest(sql: Sql, id: string, leaseSeconds: number): Promise<OperationClaim | undefined> {
  return sql.maybe(
    `UPDATE operation_requests SET claim = gen_random_uuid(), lease_expires_at = now() + make_interval(secs => $2)
     WHERE id = $1 AND claim IS NULL AND wanted_until > now() RETURNING id, claim, request, traceparent`,
    [id, leaseSeconds],
  );
}

/** Gives up a claim, as a worker does that is told to stop. The control plane that waits then takes the operation on. */
export function releaseRequest(sql: Sql, { id, claim }: OperationClaim): Promise<void> {
  return sql.write(
    'UPDATE operation_requests SET claim = NULL, lease_expires_at = now() WHERE id = $1 AND claim = $2',
    [id, claim],
  );
}

/** Sets the lease to end so many seconds from now. False where the claim no longer holds, or nobody waits any more. */
export function setRequestLease(sql: Sql, { id, claim }: OperationClaim, seconds: number): Promise<boolean> {
  return sql.won(
    `UPDATE operation_requests SET lease_expires_at = now() + make_interval(secs => $3)
     WHERE id = $1 AND claim = $2 AND wanted_until > now() RETURNING id`,
    [id, claim, seconds],
  );
}

/** False where the claim no longer holds, nobody waits any more, or there is an answer already. */
export function answerRequest(sql: Sql, { id, claim }: OperationClaim, answer: OperationAnswer): Promise<boolean> {
  return sql.won(
    `UPDATE operation_requests SET answer = $3
     WHERE id = $1 AND claim = $2 AND wanted_until > clock_timestamp() AND answer IS NULL RETURNING id`,
    [id, claim, JSON.stringify(answer)],
  );
}

export function statusOfRequest(sql: Sql, id: string): Promise<RequestStatus> {
  return sql.one(
    'SELECT claim, answer, lease_expires_at <= now() AS is_lease_over FROM operation_requests WHERE id = $1',
    [id],
  );
}

/** From then on, the operation can't commit. An answer can have the values of rows, so it is not kept either. */
export async function deleteRequest(sql: Sql, id: string): Promise<void> {
  await sql.repository(OperationRequestEntity).delete({ id });
}

/** Removes the requests that a killed control plane has left. */
export function deleteAbandonedRequests(sql: Sql): Promise<void> {
  return sql.write("DELETE FROM operation_requests WHERE lease_expires_at < now() - interval '1 hour'");
}

/** Removes the requests that nobody waits for any more. Their conditions and their answers can quote rows. */
export function deleteUnwantedRequests(sql: Sql): Promise<void> {
  return sql.write('DELETE FROM operation_requests WHERE wanted_until < now()');
}

/** The time before which no operation that is still under way has written a file. */
export async function startOfOperationsUnderWay(sql: Sql): Promise<Date> {
  const text =
    'SELECT coalesce(min(created_at), now()) AS at FROM operation_requests WHERE answer IS NULL AND wanted_until > now()';
  return (await sql.one<{ at: Date }>(text)).at;
}
