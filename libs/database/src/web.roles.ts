import type { Sql } from './sql.js';

/** The roles under which Supabase's Data API serves the public. A project can give them every right to each new table. */
const WEB_ROLES = ['anon', 'authenticated'];

/** The tables that the first release made, and left open to those roles. Later ones are closed as they are made. */
const FIRST_RELEASE_TABLES =
  `attempt_logs attempts audit_log checkpoints continuous_inputs deadlines definitions deliveries
  duties events file_watches flows holds incidents installation lake_tables migrations missed_deadlines missed_slots notices
  read_pins revisions rule_results runs schedules sessions source_files stopped_flows table_versions tasks tokens updates
  waivers workers`.split(/\s+/);

/** The statement that takes away the web roles' rights to the tables. Undefined where the server has no such role. */
export async function revocationFor(sql: Pick<Sql, 'rows'>, tables: readonly string[]): Promise<string | undefined> {
  const roles = await sql.rows<{ name: string }>(
    'SELECT rolname AS name FROM pg_roles WHERE rolname = ANY ($1) AND rolname <> current_user',
    [WEB_ROLES],
  );
  if (roles.length === 0) return undefined;
  return `REVOKE ALL ON ${tables.join(', ')} FROM ${roles.map(({ name }) => name).join(', ')}`;
}

/** The tables of the current schema that a web role can read or change, with no row-level security in its way. */
export async function exposedTables(sql: Sql): Promise<string[]> {
  const rows = await sql.rows<{ name: string }>(
    `SELECT DISTINCT quote_ident(relname) AS name FROM pg_class c, pg_roles r
     WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema()) AND relkind = 'r'
       AND NOT relrowsecurity AND rolname = ANY ($1) AND rolname <> current_user
       AND has_table_privilege(r.oid, c.oid, 'SELECT, INSERT, UPDATE, DELETE') ORDER BY 1`,
    [WEB_ROLES],
  );
  return rows.map(({ name }) => name);
}

/** Runs `migrate`, and then closes Tidegate's tables to the web roles. Others' tables in the schema keep their grants. */
export async function closingTablesAfter(sql: Sql, migrate: () => Promise<void>): Promise<void> {
  const before = await exposedTables(sql);
  await migrate();
  const ours = (await exposedTables(sql)).filter(
    (name) => FIRST_RELEASE_TABLES.includes(name) || !before.includes(name),
  );
  const revocation = ours.length > 0 ? await revocationFor(sql, ours) : undefined;
  if (revocation) await sql.rows(revocation);
}
