import { counted, listed, shortName, suggest, TidegateError } from '@tidegate/core';
import { type Dataset, type Pipeline, withAncestors } from '@tidegate/definitions';
import { dataOfFiles, rowsChangedBy, type TableData } from '@tidegate/lake';
import { type RuleResult, showFlow } from '@tidegate/pipelines';
import { type Column, findColumn, sameType, typeName } from '@tidegate/sql';
import { allDatasets } from '../dataset.finder.js';
import type { SandboxTable } from '../sandbox.table.js';
import type { DatasetBuild } from './dataset.build.js';
import type { ProjectSandbox } from './project.sandbox.js';
import { RebuildAdvisor } from './rebuild.advisor.js';
import { areSameRows, NO_DIFFERENCE, RowComparer } from './row.comparer.js';
import type { Diff, GateForecast, Rebuild, RowDifference, TableDiff } from './sandbox.answers.js';
import type { DiffRequest } from './sandbox.request.js';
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
    const { before, after } = sandbox.context.change;
    const tables: TableDiff[] = [];
    for (const build of sandbox.builds.values()) {
      const needs = await this.advisor.advise(build);
      if (shown.includes(build.dataset)) tables.push(await this.diffOf(build, needs));
    }
    this.refuseUnusedKey(tables);

    const forecasts = await Promise.all(gates.map((gate) => this.forecast(gate)));
    const kept = [...allDatasets(after).map(({ table }) => table), ...sandbox.context.renames.map(({ from }) => from)];
    return {
      ok: tables.every(({ error }) => !error) && forecasts.every(({ would_pass }) => would_pass),
      tables,
      removed: allDatasets(before)
        .map(({ table }) => table)
        .filter((table) => !kept.includes(table)),
      gates: forecasts,
    };
  }

  /** A gate was given the rebuilt tables, which a deploy alone doesn't give it. */
  private async forecast(gate: Pipeline): Promise<GateForecast> {
    const forecast = await this.sandbox.forecast(gate, this.request.grant);
    const judged = withAncestors(
      this.sandbox.context.change.after,
      gate.datasets.map(({ table }) => table),
    );
    const rebuilt = new Set([...judged].flatMap((table) => this.advisor.needs.get(table)?.table ?? []));
    if (rebuilt.size > 0)
      forecast.notes.unshift(
        `That holds once the earlier rows of ${listed([...rebuilt].map(shortName))} have been made again.`,
      );
    return forecast;
  }

  private async diffOf(build: DatasetBuild, needs: Rebuild | null): Promise<TableDiff> {
    const { dataset } = build;
    const { table, report } = build.result;
    const readsRows = this.request.grant.read_rows;
    const deployed = await build.deployed();
    const earlier = await this.rowsBefore(build, deployed);
    const { state, error, offending_rows, notes, expectations } = showFlow(report, readsRows && dataset.keepsRejected);

    // What can't be committed changes nothing.
    const isSame = !table || (build.stored !== undefined && (await build.isUnchanged()));
    const later = isSame ? earlier : table.rows;
    const rows = isSame ? { difference: NO_DIFFERENCE, notes: [] } : await this.compareRows(build, earlier, table);
    const renamed =
      build.stored && build.stored.name !== dataset.table
        ? [`It takes over the rows of ${shortName(build.stored.name)}.`]
        : [];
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
      notes: [...renamed, ...notes, ...rows.notes],
    };
  }

  private changeOf({ table }: Dataset, deployed: BuiltTable | undefined): TableDiff['change'] {
    if (!deployed) return 'added';
    return this.sandbox.context.scope.changed.has(table) ? 'changed' : 'downstream';
  }

  /** The table's stored rows. A view, or a table that no run has written, has those that the deployed SQL gives. */
  private async rowsBefore({ stored }: DatasetBuild, deployed: BuiltTable | undefined): Promise<TableData> {
    const { database, lake } = this.sandbox.context.tools;
    if (stored) return lake.tables.data(database, stored.version);
    return deployed?.table?.rows ?? dataOfFiles([], []);
  }

  private async compareRows(
    build: DatasetBuild,
    earlier: TableData,
    table: SandboxTable,
  ): Promise<{ difference: RowDifference; notes: string[] }> {
    const { tools } = this.sandbox.context;
    const { key: names, limit, grant } = this.request;
    const notes: string[] = [];
    const comparer = new RowComparer(tools, earlier, table.rows, table.stamps);
    const ignored = table.stamps.filter((name) => findColumn(earlier.columns, name));
    if (ignored.length > 0) notes.push(`Not compared, since each run gives other values: ${ignored.join(', ')}.`);

    const found = names?.flatMap((name) => findColumn(comparer.columns, name) ?? []);
    const key = found?.length === names?.length ? found : undefined;
    if (names && !key && comparer.columns.length > 0)
      notes.push(`It has no key ${names.join(', ')}, so its rows are compared whole.`);

    notes.push(...(await this.notesOnOtherCauses(build, earlier)));
    return { difference: await comparer.compare({ key, limit: grant.read_rows ? limit : 0 }), notes };
  }

  /** Sentences on the differences that don't come of the change. */
  private async notesOnOtherCauses(build: DatasetBuild, storedRows: TableData): Promise<string[]> {
    const { tools } = this.sandbox.context;
    const { stored } = build;
    if (!stored) return [];
    const replayed = (await rowsChangedBy(tools.database, 'replay', [stored.name])).get(stored.name);
    const corrected = (await rowsChangedBy(tools.database, 'correct', [stored.name])).get(stored.name);
    const edits: string[] = [];
    if (replayed) edits.push(counted(replayed, 'replayed row'));
    if (corrected) edits.push(counted(corrected, 'corrected row'));
    if (edits.length > 0) return [`It has ${listed(edits)}, which no SQL gives. Building it again would undo that.`];

    const deployed = (await build.deployed())?.table;
    if (!deployed || (await areSameRows(tools, storedRows, deployed.rows, deployed.stamps))) return [];
    return [
      "Some of that is not from this change: the deployed SQL wouldn't give its stored rows now either, as after a change to a table that it joins.",
    ];
  }

  private refuseUnusedKey(tables: readonly TableDiff[]): void {
    const columns = tables.flatMap(({ name }) => this.sandbox.builds.get(name)?.result.table?.columns ?? []);
    const unknown = this.request.key?.find((name) => !findColumn(columns, name));
    if (unknown === undefined || columns.length === 0) return;
    const names = columns.map(({ name }) => name);
    throw new TidegateError(
      'invalid_request',
      `No table that changes has a column "${unknown}". ${suggest(unknown, names)}`,
    );
  }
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
  const resultIn = (results: readonly RuleResult[], name: string) => results.find((each) => each.name === name) ?? null;
  return [...names].map((name) => ({ name, before: resultIn(before, name), after: resultIn(after, name) }));
}
