import { listed, type Rename, shortName } from '@tidegate/core';
import { type Dataset, type Pipeline, replacesRows, tablesRead, takesDeliveries } from '@tidegate/definitions';
import { brokenRules, emptyReport, type RuleResult } from '@tidegate/pipelines';
import type { BatchInputs } from '../sandbox.batch.js';
import type { SandboxTable } from '../sandbox.table.js';
import type { ChangeScope } from './change.scope.js';
import { areSameTables } from './row.comparer.js';
import type { GateForecast } from './sandbox.request.js';
import { ServerInputs, type ServerTools, type StreamPlace } from './server.inputs.js';
import type { ProjectChange } from './source.reach.js';
import { hasRejectedInput, recordOf, type StoredTable, storedTableOf } from './stored.table.js';
import { type BuildChoice, buildTable, type BuiltTable } from './table.builder.js';

/** One dataset, as the folder's SQL builds it on a server's data. */
export interface DatasetTrial extends BuiltTable {
  dataset: Dataset;
  stored: StoredTable | undefined;

  /** What the deployed SQL gives for the stored inputs. Undefined for a dataset that is not deployed. */
  deployed(): Promise<BuiltTable | undefined>;
  /** Whether the change leaves the table's columns and rows as they are. */
  isUnchanged(): Promise<boolean>;
  /** What the folder's SQL gives for the input that a streaming table had at some place. */
  buildUntil(place: StreamPlace): Promise<BuiltTable>;
}

/** Runs a project's folder on a server's data. Each dataset reads the new rows of those before it, and else the stored ones. */
export class ProjectSandbox {
  readonly trials = new Map<string, DatasetTrial>();
  /** The tables whose rows differ from the stored ones, and which later datasets read in their place. */
  readonly standIns = new Map<string, SandboxTable>();

  constructor(
    readonly tools: ServerTools,
    readonly change: ProjectChange,
    readonly scope: ChangeScope,
    readonly renames: readonly Rename[],
  ) {}

  /**
   * Builds these datasets, in order. The stream `withNewInput` also takes the input that no run has given it yet.
   * Of the dataset `skipped`, only the inputs are made ready.
   */
  async build(
    datasets: readonly Dataset[],
    { withNewInput, skipped }: { withNewInput?: Dataset; skipped?: Dataset } = {},
  ): Promise<void> {
    for (const dataset of datasets.filter((each) => each !== skipped)) {
      const trial = await this.tryOut(dataset, dataset === withNewInput);
      this.trials.set(dataset.table, trial);
      const isRead = datasets.some((other) => tablesRead(other).includes(dataset.table));
      if (!trial.table || !isRead) continue;
      const isInLake = trial.stored?.name === dataset.table && (await trial.isUnchanged());
      if (!isInLake) this.standIns.set(dataset.table, trial.table);
    }
  }

  /** A gate passes if all its datasets do. Those that were not built have no rule that could fail. */
  forecast({ name, datasets }: Pipeline): GateForecast {
    const failures = datasets.flatMap(({ table }) => {
      const error = this.trials.get(table)?.report.error;
      return error ? [{ dataset: table, error }] : [];
    });
    return { name, would_pass: failures.length === 0, failures };
  }

  /** A dataset's inputs, with all that there is of each. */
  inputsOf(dataset: Dataset, notes: Set<string>): Promise<BatchInputs> {
    const choice = { dataset, definitions: this.change.after, standIns: this.standIns, until: undefined, notes };
    return new ServerInputs(this.tools, this.change.before, choice).load(dataset.query.flows);
  }

  private async tryOut(dataset: Dataset, takesNewInput: boolean): Promise<DatasetTrial> {
    const { tools, standIns } = this;
    const { before, after } = this.change;
    const name = this.renames.find(({ to }) => to === dataset.table)?.from ?? dataset.table;
    const stored = after.datasets.has(dataset.table) ? await storedTableOf(tools, name) : undefined;
    const record = await recordOf(tools, after, dataset, name);
    // Rejected input is judged again at the next run, so it decides whether a gate would pass.
    const takesAll = takesNewInput || hasRejectedInput(record);
    const until = takesAll ? undefined : stored;
    const slices = replacesRows(dataset) && !takesNewInput ? (stored?.checkpoint.slices ?? []) : [];

    const choice: BuildChoice = { dataset, definitions: after, standIns, until, record, slices };
    const old = before.datasets.get(name) ?? before.viewDatasets.get(name);
    const buildOld = async (place: StreamPlace | undefined) =>
      old &&
      buildTable(tools, before, {
        ...choice,
        dataset: old,
        definitions: before,
        standIns: new Map(),
        until: place,
        tolerates: () => Promise.resolve(true),
      });
    const deployed = once(() => buildOld(until));
    const deployedOnOwnInput = takesAll ? once(() => buildOld(stored)) : deployed;

    // A stream can have rows that came before a rule, or by a waiver. No run judges those again.
    const tolerates = async (broken: readonly RuleResult[]) => {
      if (!stored || !takesDeliveries(dataset)) return false;
      const earlier = (await deployedOnOwnInput())?.report.expectations ?? [];
      return broken.every((rule) =>
        earlier.some(
          (each) => each.status === 'failed' && each.condition === rule.condition && each.failed >= rule.failed,
        ),
      );
    };
    const blocked = this.whyBlocked(dataset);
    const built = blocked ?? withToleratedRules(await buildTable(tools, before, { ...choice, tolerates }));

    const isUnchanged = once(async () => {
      if (!built.table || hasRejectedInput(record)) return false;
      if (!this.scope.changed.has(dataset.table) && !tablesRead(dataset).some((table) => standIns.has(table)))
        return true;
      const earlier = (await deployed())?.table;
      return earlier !== undefined && (await areSameTables(tools, earlier, built.table));
    });
    const buildUntil = (place: StreamPlace) => buildTable(tools, before, { ...choice, until: place, tolerates });
    return { ...built, dataset, stored, deployed, isUnchanged, buildUntil };
  }

  /** The outcome of a dataset that reads one which has failed. */
  private whyBlocked(dataset: Dataset): BuiltTable | undefined {
    const failed = tablesRead(dataset).filter((table) => this.trials.get(table)?.report.error);
    if (failed.length === 0) return undefined;
    const error = { code: 'upstream_failed', message: `It reads ${listed(failed.map(shortName))}, which would fail.` };
    return { report: { ...emptyReport(dataset, 'SKIPPED'), error } };
  }
}

/** The report of a table that was built although some rules failed on its earlier input, as it would be without that input. */
function withToleratedRules(built: BuiltTable): BuiltTable {
  const { report, table } = built;
  const broken = brokenRules(report);
  if (!table || broken.length === 0) return built;
  const note = `Input that it took in earlier breaks ${listed(broken.map(({ name }) => name))} under the deployed SQL too. That would stop only a full refresh.`;
  return {
    ...built,
    report: {
      ...report,
      state: 'SUCCESS',
      error: null,
      offending_rows: null,
      rows_written: table.judged.rows,
      rows_dropped: built.dropped?.rows ?? 0,
      expectations: report.expectations.map((rule) => (broken.includes(rule) ? { ...rule, status: 'violated' } : rule)),
      notes: [...report.notes, note],
    },
  };
}

/** Does the work at the first call, and gives every call its result. */
function once<T>(work: () => Promise<T>): () => Promise<T> {
  let result: Promise<T> | undefined;
  return () => (result ??= work());
}
