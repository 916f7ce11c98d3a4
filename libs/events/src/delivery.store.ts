import { type MetricSample, type Page, type PageRequest, type Row, type Sql, toPage } from '@tidegate/database';
import { type FindOptionsWhere, LessThan } from 'typeorm';
import { type Alert, withoutRows } from './alert.js';
import { AlertDeliveryEntity } from './entities/alert-delivery.entity.js';

export const DELIVERY_STATES = ['PENDING', 'DELIVERED', 'FAILED', 'DISMISSED'] as const;

/** One alert on its way to one destination. */
export type AlertDelivery = Row<AlertDeliveryEntity>;

export interface DeliveryFilter extends PageRequest {
  job?: string;
  state?: AlertDelivery['state'];
}

/**
 * How long a claim on an alert lasts. If the sender dies, the alert is due again after this long. A live sender renews
 * its claim.
 */
export const CLAIM_MS = 30_000;

/** Holds for an alert that is due at `$1`. A recovery and another alert of the same job never overtake each other. */
const IS_DUE = `state = 'PENDING' AND next_try_at <= $1 AND NOT EXISTS (
  SELECT FROM deliveries e WHERE e.state = 'PENDING' AND e.destination = d.destination AND e.job = d.job
    AND e.position < d.position AND 'recovered' IN (e.event, d.event))`;

export function queueDelivery(sql: Sql, destination: string, alert: Alert, now: Date): Promise<void> {
  return sql.write(
    `INSERT INTO deliveries (alert_id, destination, job, event, alert, queued_at, next_try_at)
     VALUES ($1, $2, $3, $4, $5, $6, $6)`,
    [alert.id, destination, alert.job, alert.event, JSON.stringify(alert), now],
  );
}

export async function destinationsDue(sql: Sql, now: Date): Promise<string[]> {
  const rows = await sql.rows<{ destination: string }>(
    `SELECT DISTINCT destination FROM deliveries d WHERE ${IS_DUE}`,
    [now],
  );
  return rows.map(({ destination }) => destination);
}

/** Claims a destination's oldest due alert for `CLAIM_MS`, and counts the try. Returns undefined if none is due. */
export function claimDelivery(sql: Sql, destination: string, now: Date): Promise<AlertDelivery | undefined> {
  return sql.maybe(
    `UPDATE deliveries SET tries = tries + 1, first_tried_at = coalesce(first_tried_at, $1), next_try_at = $3 WHERE position = (
       SELECT position FROM deliveries d WHERE destination = $2 AND ${IS_DUE} ORDER BY position LIMIT 1 FOR UPDATE SKIP LOCKED)
     RETURNING *`,
    [now, destination, new Date(now.getTime() + CLAIM_MS)],
  );
}

export async function renewClaim(sql: Sql, { position, tries }: AlertDelivery, now: Date): Promise<void> {
  await sql.rows(
    "UPDATE deliveries SET next_try_at = greatest(next_try_at, $3) WHERE position = $1 AND tries = $2 AND state = 'PENDING'",
    [position, tries, new Date(now.getTime() + CLAIM_MS)],
  );
}

export async function markDelivered(sql: Sql, { position }: AlertDelivery, now: Date): Promise<void> {
  await sql
    .repository(AlertDeliveryEntity)
    .update({ position }, { state: 'DELIVERED', next_try_at: null, delivered_at: now, last_error: null });
}

/** Records a try that failed. Without a `nextTry`, the alert is given up for this destination. */
export async function markUndelivered(
  sql: Sql,
  { position }: AlertDelivery,
  { error, reached, refusals }: Progress & { error: string | undefined },
  nextTry: Date | undefined,
): Promise<void> {
  await sql.rows(
    `UPDATE deliveries SET state = $2, next_try_at = $3, last_error = $4, reached = $5, refusals = $6
     WHERE position = $1 AND state = 'PENDING'`,
    [position, nextTry ? 'PENDING' : 'FAILED', nextTry, error?.replaceAll('\0', ''), reached, JSON.stringify(refusals)],
  );
}

/** Postpones all of a destination's pending alerts, for a receiver that has asked for a pause. */
export async function postponeDestination(sql: Sql, destination: string, until: Date): Promise<void> {
  await sql.rows(
    "UPDATE deliveries SET next_try_at = $2 WHERE destination = $1 AND state = 'PENDING' AND next_try_at < $2",
    [destination, until],
  );
}

/**
 * Queues an alert again. A mail that some recipients lack goes only to those, and one that everyone has goes to
 * everyone again.
 */
export function requeueDeliveries(
  sql: Sql,
  alertId: string,
  destination: string | undefined,
  now: Date,
): Promise<AlertDelivery[]> {
  return sql.rows(
    `UPDATE deliveries SET state = 'PENDING', tries = 0, first_tried_at = NULL, queued_at = $3, next_try_at = $3,
       refusals = '[]', reached = CASE state WHEN 'DELIVERED' THEN '{}' ELSE reached END
     WHERE alert_id = $1 AND destination = coalesce($2, destination) RETURNING *`,
    [alertId, destination, now],
  );
}

/** Gives up on the undelivered deliveries of one alert, of one destination, or of both. */
export function dismissDeliveries(
  sql: Sql,
  alertId: string | undefined,
  destination: string | undefined,
): Promise<AlertDelivery[]> {
  return sql.rows(
    `UPDATE deliveries SET state = 'DISMISSED', next_try_at = NULL
     WHERE state IN ('PENDING', 'FAILED') AND alert_id = coalesce($1, alert_id) AND destination = coalesce($2, destination)
     RETURNING *`,
    [alertId, destination],
  );
}

/** For each destination that has refused an alert, how many are neither delivered to it nor dismissed. */
export function undelivered(sql: Sql): Promise<{ destination: string; alerts: number; last_error: string | null }[]> {
  return sql.rows(
    `SELECT destination, count(*) AS alerts,
       (array_agg(last_error ORDER BY position DESC) FILTER (WHERE last_error IS NOT NULL))[1] AS last_error
     FROM deliveries WHERE state = 'PENDING' OR state = 'FAILED'
     GROUP BY 1 HAVING count(last_error) > 0 ORDER BY 1`,
  );
}

/** A page of the outbox, newest first. */
export async function listDeliveries(sql: Sql, filter: DeliveryFilter): Promise<Page<AlertDelivery>> {
  const where: FindOptionsWhere<AlertDelivery> = {};
  if (filter.job !== undefined) where.job = filter.job;
  if (filter.state !== undefined) where.state = filter.state;
  if (filter.cursor !== undefined) where.position = LessThan(Number(filter.cursor));
  const rows = await sql
    .repository(AlertDeliveryEntity)
    .find({ where, order: { position: 'DESC' }, take: filter.limit + 1 });
  return toPage(rows, filter, ({ position }) => position);
}

/** How far a mail has come with its recipients, over all its tries. Other kinds of destination have none. */
export interface Progress {
  reached: string[];
  /** The recipients that the mail server refused for good. */
  refusals: { recipient: string; reply: string }[];
}

/** The destinations that were sent an alert with this error code since a time. */
export async function destinationsToldOf(sql: Sql, code: string, since: Date): Promise<string[]> {
  // An alert is searched as text, since PostgreSQL's JSON operators refuse one that has a NUL in any string.
  const rows = await sql.rows<Pick<AlertDelivery, 'destination'>>(
    'SELECT destination FROM deliveries WHERE queued_at > $1 AND strpos(alert::text, $2) > 0',
    [since, `"code":"${code}"`],
  );
  return rows.map(({ destination }) => destination);
}

/** Forgets the alerts that were delivered, or queued and later dismissed, before a time. */
export async function deleteOldDeliveries(sql: Sql, before: Date): Promise<void> {
  const deliveries = sql.repository(AlertDeliveryEntity);
  await deliveries.delete({ delivered_at: LessThan(before) });
  await deliveries.delete({ state: 'DISMISSED', queued_at: LessThan(before) });
}

/** Makes due the deliveries whose times were stored while a process's clock was past `latestPlausible`. */
export function pullBackDeliveries(sql: Sql, now: Date, latestPlausible: Date): Promise<void> {
  return sql.write(
    `UPDATE deliveries SET queued_at = least(queued_at, $1), next_try_at = $1, first_tried_at = NULL
     WHERE state = 'PENDING' AND (queued_at > $2 OR first_tried_at > $2 OR next_try_at > $2::timestamptz + interval '1 day')`,
    [now, latestPlausible],
  );
}

export function samplePendingAlerts(sql: Sql): Promise<MetricSample[]> {
  return sql.rows("SELECT destination, count(*) AS value FROM deliveries WHERE state = 'PENDING' GROUP BY destination");
}

/** Takes the values of rows out of the stored alerts of these jobs, and out of any that name this table. */
export async function forgetRowsInAlerts(sql: Sql, jobs: readonly string[], table: string): Promise<void> {
  const deliveries = await sql.rows<Pick<AlertDelivery, 'position' | 'alert'>>(
    `SELECT position, alert FROM deliveries WHERE strpos(alert::text, '"rows":') > 0 AND (job = ANY ($1) OR strpos(alert::text, $2) > 0)`,
    [jobs, JSON.stringify(table)],
  );
  for (const { position, alert } of deliveries)
    await sql.write('UPDATE deliveries SET alert = $2 WHERE position = $1', [
      position,
      JSON.stringify(withoutRows(alert)),
    ]);
}
