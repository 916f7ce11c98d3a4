import { type Page, type PageRequest, type Sql, toPage } from '@tidegate/database';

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
  await sql.rows(
    `INSERT INTO events (type, run_id, task, attempt_id, pipeline, dataset, details)
     SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::uuid[], $5::text[], $6::text[], $7::json[])`,
    [
      ...(['type', 'run_id', 'task', 'attempt_id', 'pipeline', 'dataset'] as const).map(column),
      events.map(({ details }) => JSON.stringify(details)),
    ],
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
