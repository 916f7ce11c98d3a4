import { programNotAllowed } from '@tidegate/connectors';
import { required, shortName, showFailure } from '@tidegate/core';
import { type Dataset, type Pipeline, runsProgram } from '@tidegate/definitions';
import type { InputData, Rows } from '@tidegate/engine';
import { asInput, namesOf, queryOver, showFlow } from '@tidegate/pipelines';
import { typeName } from '@tidegate/sql';
import type { ProjectSandbox } from './project.sandbox.js';
import type { Preview } from './sandbox.answers.js';
import type { PreviewRequest } from './sandbox.request.js';

/** The rows and the verdict of a dataset that the sandbox has built. */
export async function previewOf(
  sandbox: ProjectSandbox,
  dataset: Dataset,
  gates: readonly Pipeline[],
  request: PreviewRequest,
): Promise<Preview> {
  const { engine, options } = sandbox.context.tools;
  const readsRows = request.grant.read_rows;
  const program = dataset.query.inputs.find(runsProgram);
  if (program) throw programNotAllowed(program.source);
  const { report, table, dropped } = required(sandbox.builds.get(dataset.table), 'a build').result;
  const showsRejected = readsRows && dataset.keepsRejected;
  const { state, rows_in, rows_written, rows_dropped, expectations, offending_rows, error, notes } = showFlow(
    report,
    showsRejected,
  );
  const first = async (items: string, data: InputData): Promise<Rows> => {
    const { columns, rows } = await engine.query(
      queryOver(`SELECT ${items} FROM t`, { t: data }),
      request.limit,
      options,
    );
    return { columns, rows };
  };

  const rows = table && readsRows ? (await first('*', asInput(table.rows))).rows : [];
  const totalRows = table?.rows.rows ?? 0;
  // A failure upstream is the cause of this table's, and only this answer can tell of it.
  const causes = [...sandbox.builds.values()].flatMap((build) => {
    const upstream = build.result.report;
    const failure = upstream.state === 'FAILED' && state === 'SKIPPED' ? upstream.error : null;
    return failure ? [`${shortName(build.dataset.table)}: ${showFailure(failure, readsRows).message}`] : [];
  });
  return {
    table: dataset.table,
    state,
    columns: (table?.columns ?? []).map(({ name, type }) => ({ name, type: typeName(type) })),
    rows: readsRows ? rows : null,
    total_rows: totalRows,
    truncated: readsRows && rows.length < totalRows,
    rows_in,
    rows_written,
    rows_dropped,
    expectations,
    dropped:
      showsRejected && table && dropped?.rows
        ? await first(`${namesOf(dropped.columns)}, _failed_rules`, asInput(dropped, true))
        : null,
    offending_rows,
    error,
    notes: [...notes, ...causes],
    gates: await Promise.all(gates.map((gate) => sandbox.forecast(gate, request.grant))),
  };
}
