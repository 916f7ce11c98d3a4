import type { Sql } from '@tidegate/database';
import { type Definitions, isOutside, nameOf, reachable, tablesRead } from '@tidegate/definitions';
import type { Outcome } from '@tidegate/pipelines';
import { canFail } from '@tidegate/sql';

export const NODE_KINDS = ['files', 'postgres', 'streaming_table', 'materialized_view', 'export'] as const;

export interface LineageNode {
  name: string;
  kind: (typeof NODE_KINDS)[number];
  pipeline: string | null;
  /** Whether it has a rule that makes its pipeline a gate, and the gates that its pipeline is behind. */
  is_gate: boolean;
  behind: string[];
  reads: string[];
}

export interface Hold {
  gate: string;
  /** Null until the gate has passed with the table. */
  version: number | null;
  run_id: string | null;
  passed_at: Date | null;
}

/** All that goes into a table and all that comes of it, with the tables of the gates that any of those wait for. */
export function lineageOf({ flows, pipelines }: Definitions, table: string): LineageNode[] {
  const all = [...flows.values()];
  const inputsOf = (name: string) => [flows.get(name)].flatMap((flow) => (flow ? tablesRead(flow) : []));
  const readersOf = (name: string) => all.filter((flow) => tablesRead(flow).includes(name)).map((flow) => flow.table);
  const names = new Set([table, ...reachable([table], inputsOf), ...reachable([table], readersOf)]);
  const gates = new Set(
    [...names].flatMap((name) => [...(pipelines.get(flows.get(name)?.pipeline ?? '')?.behind ?? [])]),
  );
  const shown = all.filter(
    (flow) => names.has(flow.table) || (gates.has(flow.pipeline) && tablesRead(flow).some((name) => names.has(name))),
  );
  const gating = (pipeline: string) => ({
    pipeline,
    is_gate: false,
    behind: pipelines.get(pipeline)?.deciding ?? [],
  });

  const nodes = new Map<string, LineageNode>();
  for (const flow of shown) {
    const sources = flow.query.inputs.filter(isOutside);
    for (const input of sources)
      nodes.set(nameOf(input), {
        name: nameOf(input),
        kind: input.kind,
        pipeline: null,
        is_gate: false,
        behind: [],
        reads: [],
      });
    const reads = [
      ...tablesRead(flow).filter((name) => shown.some((each) => each.table === name)),
      ...new Set(sources.map(nameOf)),
    ];
    nodes.set(flow.table, {
      name: flow.table,
      kind: flow.kind,
      ...gating(flow.pipeline),
      is_gate: flow.expectations.some(canFail),
      reads,
    });
  }
  for (const { name, exported } of pipelines.values())
    if (exported && names.has(exported.table))
      nodes.set(name, { name, kind: 'export', ...gating(name), reads: [exported.table] });
  return [...nodes.values()];
}

/** The version of a table that each gate's latest pass holds. A gate's own tables are left out. */
export async function holdsOn(sql: Sql, { flows, pipelines }: Definitions, table: string): Promise<Hold[]> {
  const gates = [...pipelines.values()].filter(
    ({ name, holds }) => holds.has(table) && name !== flows.get(table)?.pipeline,
  );
  const rows = await sql.rows<Omit<Hold, 'version'> & { outcome: Outcome | null }>(
    `SELECT gate, run_id, succeeded_at AS passed_at, outcome FROM unnest($1::text[]) AS gate
     LEFT JOIN LATERAL (SELECT * FROM updates WHERE pipeline = gate AND outcome IS NOT NULL ORDER BY id DESC LIMIT 1) u ON true`,
    [gates.map(({ name }) => name)],
  );
  return rows.map(({ outcome, ...hold }) => ({ ...hold, version: outcome?.pass?.holds[table]?.version ?? null }));
}
