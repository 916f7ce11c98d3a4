import { listed, type Rename, required, shortName } from '@tidegate/core';
import { type Dataset, replacesRows, tablesRead, takesDeliveries, takesSnapshots } from '@tidegate/definitions';
import { brokenRules, emptyReport, type RuleResult } from '@tidegate/pipelines';
import { FROM_SNAPSHOT } from '@tidegate/sql';
import { allDatasets } from '../dataset.finder.js';
import type { PastDecisions } from '../sandbox.batch.js';
import type { SandboxTable } from '../sandbox.table.js';
import type { ChangeScope } from './change.scope.js';
import { areSameTables } from './row.comparer.js';
import type { ServerTools, TablePosition } from './server.inputs.js';
import type { ProjectChange } from './source.reach.js';
import { hasRejectedInput, pastDecisionsOf, type StoredTable, storedTableOf } from './stored.table.js';
import { type BuildOrder, buildTable, type BuiltTable } from './table.builder.js';

/** What the builds of one request's datasets have in common. */
export interface BuildContext {
  /** With the folder's connections and parameters. */
  tools: ServerTools;
  /** With the deployed ones. The deployed SQL must not use a connection that the folder has edited. */
  deployedTools: ServerTools;
  change: ProjectChange;
  scope: ChangeScope;
  renames: readonly Rename[];
  /** The tables whose rows differ from the stored ones, and which later datasets read in their place. */
  standIns: ReadonlyMap<string, SandboxTable>;
}

/** One dataset, built from a server's data under the folder's SQL and, where that is asked for, under the deployed SQL. */
export class DatasetBuild {
  private readonly deployedBuilds = new Map<TablePosition | undefined, Promise<BuiltTable>>();
  private sameAsDeployed: Promise<boolean> | undefined;
  private built: BuiltTable | undefined;

  private constructor(
    private readonly context: BuildContext,
    readonly dataset: Dataset,
    /** The table's name on the server. */
    private readonly storedName: string,
    readonly stored: StoredTable | undefined,
    readonly decisions: PastDecisions,
    /** Whether its streams also take the input that no run has given them yet. */
    private readonly takesNewInput: boolean,
  ) {}

  /** Looks up what the server has of the dataset, and builds nothing yet. */
  static async prepare(context: BuildContext, dataset: Dataset, takesNewInput = false): Promise<DatasetBuild> {
    const { tools, renames } = context;
    const { after } = context.change;
    const name = renames.find(({ to }) => to === dataset.table)?.from ?? dataset.table;
    const stored = after.datasets.has(dataset.table) ? await storedTableOf(tools, name) : undefined;
    const decisions = await pastDecisionsOf(tools, after, dataset, name);
    return new DatasetBuild(context, dataset, name, stored, decisions, takesNewInput);
  }

  /** What the folder's SQL gives. */
  get result(): BuiltTable {
    return required(this.built, 'a dataset that was built or skipped');
  }

  async run(): Promise<void> {
    const built = await this.buildUntil(this.position);
    this.built = built.table ? withToleratedRules(built, built.table) : this.withNoteOnEarlierInput(built);
  }

  /** For a dataset that reads these tables, which would fail. */
  skip(failed: readonly string[]): void {
    const error = { code: 'upstream_failed', message: `It reads ${listed(failed.map(shortName))}, which would fail.` };
    this.built = { report: { ...emptyReport(this.dataset, 'SKIPPED'), error } };
  }

  /** What the folder's SQL gives for the input that the table had at some position or, with none, for all that there is. */
  buildUntil(until: TablePosition | undefined): Promise<BuiltTable> {
    const { tools, change, standIns } = this.context;
    const tolerates = (broken: readonly RuleResult[]) => this.wereBrokenBefore(broken);
    return buildTable(tools, {
      ...this.order,
      dataset: this.dataset,
      definitions: change.after,
      standIns,
      until,
      tolerates,
    });
  }

  /** What the deployed SQL gives for the stored inputs. Undefined for a dataset that is not deployed. */
  deployed(): Promise<BuiltTable | undefined> {
    return this.deployedUntil(this.position);
  }

  /** Whether the change leaves the table's columns and rows as they are. */
  isUnchanged(): Promise<boolean> {
    this.sameAsDeployed ??= this.compareWithDeployed();
    return this.sameAsDeployed;
  }

  /** How far its streams read. Rejected input is judged again at the next run, so it decides whether a gate would pass. */
  private get position(): TablePosition | undefined {
    return this.takesNewInput || hasRejectedInput(this.decisions) ? undefined : this.stored;
  }

  private get order(): Pick<BuildOrder, 'deployed' | 'decisions' | 'slices' | 'base'> {
    const makesAllSlices = replacesRows(this.dataset) && !this.takesNewInput;
    const hadSnapshots = FROM_SNAPSHOT in (this.stored?.checkpoint.cdc ?? {});
    const base = takesSnapshots(this.dataset) && hadSnapshots ? this.stored?.version : undefined;
    const slices = makesAllSlices ? (this.stored?.checkpoint.slices ?? []) : [];
    return { deployed: this.context.change.before, decisions: this.decisions, slices, base };
  }

  private async deployedUntil(until: TablePosition | undefined): Promise<BuiltTable | undefined> {
    const { deployedTools, change } = this.context;
    const dataset = allDatasets(change.before).find(({ table }) => table === this.storedName);
    if (!dataset) return undefined;
    const tolerates = () => Promise.resolve(true);
    const building =
      this.deployedBuilds.get(until) ??
      buildTable(deployedTools, {
        ...this.order,
        dataset,
        definitions: change.before,
        standIns: new Map(),
        until,
        tolerates,
      });
    this.deployedBuilds.set(until, building);
    return building;
  }

  /** A stream can have rows that came before a rule, or by a waiver. No run judges those again, so they fail no gate. */
  private async wereBrokenBefore(broken: readonly RuleResult[]): Promise<boolean> {
    if (!this.stored || !takesDeliveries(this.dataset)) return false;
    const deployed = await this.deployedUntil(this.stored);
    const earlier = deployed ? brokenRules(deployed.report) : [];
    return broken.every((rule) =>
      earlier.some(({ condition, failed }) => condition === rule.condition && failed >= rule.failed),
    );
  }

  /** Tells that a stream's failure is about input which it has taken in already, where it was given no other. */
  private withNoteOnEarlierInput({ report }: BuiltTable): BuiltTable {
    if (!this.position || !takesDeliveries(this.dataset) || brokenRules(report).length === 0) return { report };
    const note =
      "That is input which it has taken in already. A deploy doesn't judge it again, but more like it would fail, and so would a full refresh.";
    return { report: { ...report, notes: [...report.notes, note] } };
  }

  private async compareWithDeployed(): Promise<boolean> {
    const { tools, scope, standIns } = this.context;
    const { table } = this.result;
    if (!table || hasRejectedInput(this.decisions)) return false;
    const readsStandIn = tablesRead(this.dataset).some((each) => standIns.has(each));
    if (!scope.changed.has(this.dataset.table) && !readsStandIn) return true;
    const earlier = (await this.deployed())?.table;
    return earlier !== undefined && (await areSameTables(tools, earlier, table));
  }
}

/** Makes a passing report of that of a table which was built although some rules failed on its earlier input. */
function withToleratedRules(built: BuiltTable, table: SandboxTable): BuiltTable {
  const { report } = built;
  const broken = brokenRules(report);
  if (broken.length === 0) return built;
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
