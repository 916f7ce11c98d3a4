import { counted, showFailure, suggest, TidegateError } from '@tidegate/core';
import type { Dataset, Pipeline } from '@tidegate/definitions';
import { dataOfFiles, rowsChangedBy, type TableData } from '@tidegate/lake';
import { type RuleResult, showFlow } from '@tidegate/pipelines';
import { type Column, findColumn, sameType, typeName } from '@tidegate/sql';
import { allDatasets } from '../dataset.choice.js';
import type { SandboxTable } from '../sandbox.table.js';
import type { DatasetTrial, ProjectSandbox } from './project.sandbox.js';
import { RebuildAdvisor } from './rebuild.advisor.js';
import { NO_DIFFERENCE, RowComparer } from './row.comparer.js';
import type {
  Diff,
  DiffRequest,
  FolderRequest,
  GateForecast,
  Rebuild,
  RowDifference,
  TableDiff,
} from './sandbox.request.js';
import type { BuiltTable } from './table.builder.js';

/** Compares what a folder's SQL gives with what the server has. */
export class ProjectDiffer {
  private readonly advisor: RebuildAdvisor;

  constructor(
    private readonly sandbox: ProjectSandbox,
    private readonly request: DiffRequest,
  ) {
    this.advisor = new RebuildAdvisor(sandbox);
  }

  /** Compares the affected datasets that the sandbox has built, and lists those among `shown`. */
  async diff(shown: readonly Dataset[], gates: readonly Pipeline[]): Promise<Diff> {
    const { sandbox } = this;
    const { before, after } = sandbox.change;
    const tables: TableDiff[] = [];
    for (const trial of sandbox.trials.values()) {
      const needs = await this.advisor.advise(trial);
      if (shown.includes(trial.dataset)) tables.push(await this.diffOf(trial, needs));
    }
    this.refuseUnusedKey(tables);

    const forecasts = gates.map((gate) => showForecast(sandbox.forecast(gate), this.request));
    const kept = [...allDatasets(after).map(({ table }) => table), ...sandbox.renames.map(({ from }) => from)];
    return {
      ok: tables.every(({ error }) => !error) && forecasts.every(({ would_pass }) => would_pass),
      tables,
      removed: allDatasets(before)
        .map(({ table }) => table)
        .filter((table) => !kept.includes(table)),
      gates: forecasts,
    };
  }

  private async diffOf(trial: DatasetTrial, needs: Rebuild | null): Promise<TableDiff> {
    const { dataset, table } = trial;
    const { readsRows } = this.request.rights;
    const deployed = await trial.deployed();
    const earlier = await this.rowsBefore(trial, deployed);
    const { state, error, offending_rows, notes, expectations } = showFlow(
      trial.report,
      readsRows && dataset.keepsRejected,
    );

    // What can't be committed changes nothing.
    const isSame = !table || (trial.stored !== undefined && (await trial.isUnchanged()));
    const later = isSame ? earlier : table.rows;
    const rows = isSame ? { difference: NO_DIFFERENCE, notes: [] } : await this.compareRows(trial, earlier, table);
    return {
      name: dataset.table,
      change: this.changeOf(dataset, deployed),
      state,
      error,
      ...columnChanges(earlier.columns, later.columns),
      rows_before: earlier.rows,
      rows_after: later.rows,
      ...rows.difference,
      samples: readsRows ? rows.difference.samples : null,
      expectations: ruleChanges(deployed?.report.expectations ?? [], expectations),
      offending_rows,
      needs,
      notes: [...notes, ...rows.notes],
    };
  }

  private changeOf({ table }: Dataset, deployed: BuiltTable | undefined): TableDiff['change'] {
    if (!deployed) return 'added';
    return this.sandbox.scope.changed.has(table) ? 'changed' : 'downstream';
  }

  /** The table's stored rows. A view, or a table that no run has written, has those that the deployed SQL gives. */
  private async rowsBefore({ stored }: DatasetTrial, deployed: BuiltTable | undefined): Promise<TableData> {
    const { database, lake } = this.sandbox.tools;
    if (stored) return lake.tables.data(database, stored.version);
    return deployed?.table?.rows ?? dataOfFiles([], []);
  }

  private async compareRows(
    { stored }: DatasetTrial,
    earlier: TableData,
    table: SandboxTable,
  ): Promise<{ difference: RowDifference; notes: string[] }> {
    const { tools } = this.sandbox;
    const { key: names, limit, rights } = this.request;
    const notes: string[] = [];
    const comparer = new RowComparer(tools, earlier, table.rows, table.stamps);
    const ignored = table.stamps.filter((name) => findColumn(earlier.columns, name));
    if (ignored.length > 0) notes.push(`Not compared, since each run gives other values: ${ignored.join(', ')}.`);

    const found = names?.flatMap((name) => findColumn(comparer.columns, name) ?? []);
    const key = found?.length === names?.length ? found : undefined;
    if (names && !key && comparer.columns.length > 0)
      notes.push(`It has no key ${names.join(', ')}, so its rows are compared whole.`);

    for (const [kind, done] of [
      ['replay', 'replayed'],
      ['correct', 'corrected'],
    ] as const) {
      const rows = stored && (await rowsChangedBy(tools.database, kind, [stored.name])).get(stored.name);
      if (rows)
        notes.push(`It has ${counted(rows, `${done} row`)}, which no SQL gives. Building it again would undo that.`);
    }
    return { difference: await comparer.compare({ key, limit: rights.readsRows ? limit : 0 }), notes };
  }

  private refuseUnusedKey(tables: readonly TableDiff[]): void {
    const columns = tables.flatMap(({ name }) => this.sandbox.trials.get(name)?.table?.columns ?? []);
    const unknown = this.request.key?.find((name) => !findColumn(columns, name));
    if (unknown === undefined || columns.length === 0) return;
    const names = columns.map(({ name }) => name);
    throw new TidegateError(
      'invalid_request',
      `No table that changes has a column "${unknown}". ${suggest(unknown, names)}`,
    );
  }
}

/** A gate's forecast as it is served: with the values of rows in its messages, or with none. */
export function showForecast(forecast: GateForecast, { rights }: FolderRequest): GateForecast {
  const failures = forecast.failures.map(({ dataset, error }) => ({
    dataset,
    error: showFailure(error, rights.readsRows),
  }));
  return { ...forecast, failures };
}

function columnChanges(
  before: readonly Column[],
  after: readonly Column[],
): Pick<TableDiff, 'columns_added' | 'columns_removed' | 'columns_retyped'> {
  const onlyIn = (some: readonly Column[], others: readonly Column[]) =>
    some.map(({ name }) => name).filter((name) => !findColumn(others, name));
  const retyped = after.flatMap(({ name, type }) => {
    const earlier = findColumn(before, name)?.type;
    return earlier && !sameType(earlier, type) ? [{ name, before: typeName(earlier), after: typeName(type) }] : [];
  });
  return { columns_added: onlyIn(after, before), columns_removed: onlyIn(before, after), columns_retyped: retyped };
}

function ruleChanges(before: readonly RuleResult[], after: readonly RuleResult[]): TableDiff['expectations'] {
  const names = new Set([...after, ...before].map(({ name }) => name));
  return [...names].map((name) => ({
    name,
    before: findColumn(before, name) ?? null,
    after: findColumn(after, name) ?? null,
  }));
}
