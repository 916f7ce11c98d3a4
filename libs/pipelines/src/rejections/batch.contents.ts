import { mapSome } from '@tidegate/core';
import type { Sql } from '@tidegate/database';
import { reachable, type Definitions, type Flow, type Input } from '@tidegate/definitions';
import type { CallOptions, InputData } from '@tidegate/engine';
import { originOf } from '@tidegate/sources';
import type { BatchPlan } from '../batch.planner.js';
import { isWhole } from '../checkpoint.policy.js';
import { readOver } from '../data.query.js';
import type { Workbench } from '../workbench.js';
import type { BatchContents, BatchFile } from './delivery.policy.js';
import type { RunFamily } from './rejection.store.js';

interface Subject {
  flow: Flow;
  plan: BatchPlan;
  definitions: Pick<Definitions, 'flows'>;
  family: RunFamily;
}

/** Finds the source files that a stream's batch has rows of, whether it reads them itself or through other tables. */
export async function readContents(
  sql: Sql,
  { engine, loader }: Workbench,
  { flow, plan, definitions, family }: Subject,
  options: CallOptions,
): Promise<BatchContents> {
  const nextVersion = (plan.previous?.version ?? -1) + 1;
  const files = await mapSome(
    plan.files.filter(({ source }) => !isWhole(source)),
    async (file): Promise<BatchFile> => {
      const { path, sha256 } = await loader.sources.ledger.seal(file);
      return { path, sha256, origin: originOf(flow.table, nextVersion, path), isFromThisRun: true };
    },
  );

  const origins = new Set<string | null>();
  for (const [input, data] of plan.inputs) {
    if (!hasStreamedRows(input, data)) continue;
    const read = readOver('SELECT DISTINCT string(_tidegate_origin) FROM t', { t: data }, { traced: true });
    const { rows } = await engine.query(read, data.rows, options);
    for (const [origin] of rows) origins.add(typeof origin === 'string' ? origin : null);
  }
  if (origins.size === 0) return { files, hasUntracedRows: false };

  const upstream = reachable([flow.table], (table) => streamedTables(definitions.flows.get(table)));
  const loads = await sql.rows<{ table_name: string; version: number; path: string; sha256: string; run_id: string }>(
    `SELECT table_name, version, path, sha256, run_id FROM source_files
       JOIN table_versions USING (table_name, version) JOIN updates USING (attempt_id)
     WHERE table_name = ANY ($1) ORDER BY path, version`,
    [[...upstream]],
  );
  for (const { table_name, version, path, sha256, run_id } of loads) {
    const origin = originOf(table_name, version, path);
    if (origins.delete(origin)) files.push({ path, sha256, origin, isFromThisRun: family.members.has(run_id) });
  }
  return { files, hasUntracedRows: origins.size > 0 };
}

function hasStreamedRows(input: Input, data: InputData): data is Extract<InputData, { kind: 'table' }> {
  return input.stream && data.kind === 'table' && data.rows > 0;
}

function streamedTables(flow: Flow | undefined): string[] {
  return (flow?.query.inputs ?? []).flatMap((input) => (input.kind === 'table' && input.stream ? [input.table] : []));
}
