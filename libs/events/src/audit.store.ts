import { type Page, type PageRequest, type PagerFilter, pagesOf, type Row, type Sql, toPage } from '@tidegate/database';
import { LessThan, Raw } from 'typeorm';
import { AuditEntryEntity } from './entities/audit-entry.entity.js';
import { recordEvents } from './event.store.js';

/** Who asks for a change, and why. */
export interface Actor {
  name: string;
  reason?: string;
}

export type AuditEntry = Row<AuditEntryEntity>;

/**
 * Adds an entry to the audit log, and to the event logs of the `pipelines` that the change touches. Call it in the
 * transaction that makes the change.
 */
export async function audit(
  sql: Sql,
  actor: Actor,
  action: string,
  subject: string,
  details: object = {},
  pipelines: readonly string[] = [],
): Promise<void> {
  const userAction = { action, subject, user_name: actor.name, reason: actor.reason ?? null };
  await recordEvents(
    sql,
    [...new Set(pipelines)].map((pipeline) => ({ type: 'user_action', pipeline, details: userAction })),
  );
  await sql.write('INSERT INTO audit_log (actor, reason, action, subject, details) VALUES ($1, $2, $3, $4, $5)', [
    actor.name,
    actor.reason,
    action,
    subject,
    JSON.stringify(details),
  ]);
}

/**
 * A page of the audit log, newest first. An `edit` of quarantined rows can quote their values, so it is shown only
 * for the tables that `showsValuesOf` accepts.
 */
export async function readAudit(
  sql: Sql,
  page: PageRequest,
  showsValuesOf: (table: string) => boolean,
): Promise<Page<AuditEntry>> {
  const rows = await sql.repository(AuditEntryEntity).find({
    where: page.cursor === undefined ? {} : { id: LessThan(Number(page.cursor)) },
    order: { id: 'DESC' },
    take: page.limit + 1,
  });
  for (const { subject, details } of rows) if (!showsValuesOf(subject)) delete details.edit;
  return toPage(rows, page, ({ id }) => id);
}

/** The newest entry with this action, if there was one in the last week. */
export async function lastAuditOfWeek(sql: Sql, action: string): Promise<AuditEntry | undefined> {
  const entry = await sql.repository(AuditEntryEntity).findOne({
    where: { action, at: Raw((time) => `${time} > now() - interval '7 days'`) },
    order: { id: 'DESC' },
  });
  return entry ?? undefined;
}

/** The rows of `system.audit`. */
export function pagesOfAudit(sql: Sql, filter: PagerFilter): AsyncIterable<object[]> {
  const select = 'at AS timestamp, actor, action, subject, reason, details::text';
  return pagesOf(sql, { select, from: 'audit_log', time: 'at', key: 'id' }, filter);
}

/** Forgets the conditions and edits in a table's entries, which can quote rows. */
export async function forgetAuditedEdits(sql: Sql, table: string): Promise<void> {
  const entries = await sql.rows<Pick<AuditEntry, 'id' | 'details'>>(
    `SELECT id, details FROM audit_log WHERE subject = $1 AND strpos(details::text, '"edit"') > 0`,
    [table],
  );
  for (const { id, details } of entries)
    await sql.write('UPDATE audit_log SET details = $2 WHERE id = $1', [
      id,
      JSON.stringify({ ...details, edit: undefined }),
    ]);
}
