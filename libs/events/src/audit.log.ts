import { type Page, type PageRequest, type Sql, toPage } from '@tidegate/database';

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

/** Call it in the transaction that makes the change. */
export async function audit(
  sql: Sql,
  actor: Actor,
  action: string,
  subject: string,
  details: object = {},
): Promise<void> {
  await sql.rows('INSERT INTO audit_log (actor, reason, action, subject, details) VALUES ($1, $2, $3, $4, $5)', [
    actor.name,
    actor.reason,
    action,
    subject,
    JSON.stringify(details),
  ]);
}

/** Newest first. */
export async function readAudit(sql: Sql, page: PageRequest): Promise<Page<AuditEntry>> {
  const rows = await sql.rows<AuditEntry>(
    'SELECT * FROM audit_log WHERE $1::bigint IS NULL OR id < $1 ORDER BY id DESC LIMIT $2',
    [page.cursor, page.limit + 1],
  );
  return toPage(rows, page, ({ id }) => id);
}
