import { toPage, type Page, type PageRequest, type Sql } from '@tidegate/database';
import { recordEvents } from './event.log.js';

/** Who asks for a change, and why. */
export interface Actor {
  name: string;
  reason?: string;
}

export interface AuditEntry {
  id: number;
  at: Date;
  actor: string;
  action: string;
  subject: string;
  reason: string | null;
  details: Record<string, unknown>;
}

/** Call it in the transaction that makes the change. The event logs of the `pipelines` that it touches get it too. */
export async function audit(
  sql: Sql,
  actor: Actor,
  action: string,
  subject: string,
  details: object = {},
  pipelines: readonly string[] = [],
): Promise<void> {
  const deed = { action, subject, user_name: actor.name, reason: actor.reason ?? null };
  await recordEvents(
    sql,
    [...new Set(pipelines)].map((pipeline) => ({ type: 'user_action', pipeline, details: deed })),
  );
  await sql.write('INSERT INTO audit_log (actor, reason, action, subject, details) VALUES ($1, $2, $3, $4, $5)', [
    actor.name,
    actor.reason,
    action,
    subject,
    JSON.stringify(details),
  ]);
}

/** Newest first. An `edit` of quarantined rows can quote their values. */
export async function readAudit(sql: Sql, page: PageRequest, withValues: boolean): Promise<Page<AuditEntry>> {
  const rows = await sql.rows<AuditEntry>(
    'SELECT * FROM audit_log WHERE $1::bigint IS NULL OR id < $1 ORDER BY id DESC LIMIT $2',
    [page.cursor, page.limit + 1],
  );
  if (!withValues) for (const { details } of rows) delete details.edit;
  return toPage(rows, page, ({ id }) => id);
}
