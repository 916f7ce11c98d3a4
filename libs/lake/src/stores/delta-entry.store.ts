import type { Row, Sql } from '@tidegate/database';
import { Between, LessThan } from 'typeorm';
import { DeltaEntryEntity } from '../entities/delta-entry.entity.js';

export type DeltaEntryRow = Row<DeltaEntryEntity>;

/** A table's entries from `first` to `last`, with both included. */
export function entriesBetween(sql: Sql, table: string, first: number, last: number): Promise<DeltaEntryRow[]> {
  return sql
    .repository(DeltaEntryEntity)
    .find({ where: { table_name: table, number: Between(first, last) }, order: { number: 'ASC' } });
}

/** Records a log's newest entry. The caller has locked the table's row. */
export async function appendEntry(sql: Sql, entry: DeltaEntryRow): Promise<void> {
  await sql.repository(DeltaEntryEntity).insert(entry);
  await sql.write('UPDATE lake_tables SET last_entry = $2 WHERE name = $1', [entry.table_name, entry.number]);
}

/** Makes an entry the first of its log. The caller has locked the table's row. */
export async function beginLogAt(sql: Sql, table: string, number: number): Promise<void> {
  await sql.repository(DeltaEntryEntity).delete({ table_name: table, number: LessThan(number - 1) });
  await sql.write('UPDATE lake_tables SET first_entry = $2 WHERE name = $1', [table, number]);
}

/** By table, the version that its Delta log shows now. Only the tables that log passed versions are there. */
export async function versionsInPassedLogs(sql: Sql): Promise<Map<string, number>> {
  const rows = await sql.rows<Pick<DeltaEntryRow, 'table_name' | 'version'>>(
    `SELECT table_name, e.version FROM lake_tables t JOIN delta_entries e ON (e.table_name, e.number) = (t.name, t.last_entry)
     WHERE logs_passed AND NOT is_empty AND NOT dropped`,
  );
  return new Map(rows.map(({ table_name, version }) => [table_name, version]));
}
