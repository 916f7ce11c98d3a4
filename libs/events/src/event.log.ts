import { toPage, type Page, type PageRequest, type Sql } from '@tidegate/database';

export type EventType =
  | 'run_state_changed'
  | 'run_repaired'
  | 'task_state_changed'
  | 'attempt_state_changed'
  | 'update_started'
  | 'update_succeeded'
  | 'gate_passed'
  | 'rule_waived'
  | 'flow_verdict'
  | 'schema_changed'
  | 'user_action';

export interface NewEvent {
  type: EventType;
  run_id?: string;
  task?: string;
  attempt_id?: string;
  pipeline?: string | null;
  dataset?: string;
  details: object;
}

export interface StoredEvent {
  id: number;
  at: Date;
  type: EventType;
  run_id: string | null;
  task: string | null;
  attempt_id: string | null;
  pipeline: string | null;
  dataset: string | null;
  details: Record<string, unknown>;
}

/** Call it in the transaction that makes the change, so that the log has an event exactly when the change happened. */
export async function recordEvents(sql: Sql, events: readonly NewEvent[]): Promise<void> {
  if (events.length === 0) return;
  const column = (key: Exclude<keyof NewEvent, 'details'>) => events.map((event) => event[key] ?? null);
  await sql.write(
    `INSERT INTO events (type, run_id, task, attempt_id, pipeline, dataset, details)
     SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::uuid[], $5::text[], $6::text[], $7::json[])`,
    [
      ...(['type', 'run_id', 'task', 'attempt_id', 'pipeline', 'dataset'] as const).map(column),
      events.map(({ details }) => JSON.stringify(details)),
    ],
  );
}

/** Makes a change, and logs an event for each row that it returns: its `run_id`, `task` and `pipeline`. */
export function changeAndRecord(
  sql: Sql,
  change: string,
  values: readonly unknown[],
  { type, details }: Pick<NewEvent, 'type' | 'details'>,
): Promise<void> {
  return sql.write(
    `WITH changed AS (${change}) INSERT INTO events (type, details, run_id, task, pipeline)
     SELECT $${values.length + 1}, $${values.length + 2}, run_id, task, pipeline FROM changed`,
    [...values, type, JSON.stringify(details)],
  );
}

/** Oldest first. */
export async function eventsOfRun(sql: Sql, runId: string, page: PageRequest): Promise<Page<StoredEvent>> {
  const rows = await sql.rows<StoredEvent>('SELECT * FROM events WHERE run_id = $1 AND id > $2 ORDER BY id LIMIT $3', [
    runId,
    page.cursor ?? 0,
    page.limit + 1,
  ]);
  return toPage(rows, page, ({ id }) => id);
}
