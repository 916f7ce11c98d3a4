import type { Grant } from '@tidegate/access';
import { type Failure, listed, shortName, showFailure, TidegateError } from '@tidegate/core';
import { type Dataset, type Pipeline, runsProgram, tablesRead } from '@tidegate/definitions';
import { lastSuccessfulUpdate } from '@tidegate/gates';
import { canFail } from '@tidegate/sql';
import type { BatchInputs } from '../sandbox.batch.js';
import type { SandboxTable } from '../sandbox.table.js';
import { type BuildContext, DatasetBuild } from './dataset.build.js';
import type { GateForecast } from './sandbox.answers.js';
import { ServerInputs } from './server.inputs.js';

/** Runs a project's folder on a server's data. Each dataset reads the new rows of those before it, and else the stored ones. */
export class ProjectSandbox {
  readonly builds = new Map<string, DatasetBuild>();
  readonly context: BuildContext;
  private readonly standIns = new Map<string, SandboxTable>();

  /** `datasets` are all that the request needs, each after those that it reads. */
  constructor(
    context: Omit<BuildContext, 'standIns'>,
    private readonly datasets: readonly Dataset[],
  ) {
    this.context = { ...context, standIns: this.standIns };
  }

  /** Builds all its datasets. The stream `withNewInput` also takes the input that no run has given it yet. */
  async buildAll(withNewInput?: Dataset): Promise<void> {
    for (const dataset of this.datasets) await this.build(dataset, dataset === withNewInput);
  }

  /** Builds all its datasets but this one, and gives all that there is of this one's inputs. */
  async inputsOf(dataset: Dataset): Promise<BatchInputs> {
    for (const other of this.datasets.filter((each) => each !== dataset)) await this.build(other, false);
    const { tools, change, standIns } = this.context;
    const notes = new Set<string>();
    const order = { dataset, definitions: change.after, deployed: change.before, standIns, until: undefined };
    const inputs = await new ServerInputs(tools, order, notes).load(dataset.query.flows);
    if (inputs.flows.length === 0) throw new TidegateError('input_not_ready', [...notes].join(' '));
    return inputs;
  }

  /** A gate passes if all its datasets do. Those that were not built have no rule that could fail. */
  async forecast({ name, datasets }: Pipeline, { read_rows }: Grant): Promise<GateForecast> {
    const failures = datasets.flatMap(({ table }) => {
      const error = this.errorOf(table);
      return error ? [{ dataset: table, error: showFailure(error, read_rows) }] : [];
    });
    const held = failures.length === 0 ? await this.tablesHeldBackBy(name) : [];
    const notes =
      held.length > 0
        ? [`Its pass would also let through newer rows of ${listed(held.map(shortName))}, which it holds back now.`]
        : [];
    const unjudged = datasets.filter(
      ({ query, expectations }) => query.inputs.some(runsProgram) && expectations.some(canFail),
    );
    for (const { table } of unjudged)
      notes.push(`That leaves out the rules of ${shortName(table)}, whose program only a run starts.`);
    return { name, would_pass: failures.length === 0, failures, notes };
  }

  /** The tables of other pipelines that have changed since the gate last passed them. */
  private async tablesHeldBackBy(gate: string): Promise<string[]> {
    const { database, lake } = this.context.tools;
    const { pass, versions: own = {} } = (await lastSuccessfulUpdate(database, gate))?.outcome ?? {};
    const newest = await lake.tables.newestNumbers(database, undefined, 'changed_version');
    const held = Object.entries(pass?.holds ?? {}).filter(([table, { version }]) => version < (newest.get(table) ?? 0));
    return held.map(([table]) => table).filter((table) => !Object.hasOwn(own, table));
  }

  private async build(dataset: Dataset, takesNewInput: boolean): Promise<void> {
    const build = await DatasetBuild.prepare(this.context, dataset, takesNewInput);
    const failed = tablesRead(dataset).filter((table) => this.errorOf(table));
    if (failed.length > 0) build.skip(failed);
    else await build.run();
    this.builds.set(dataset.table, build);

    const { table } = build.result;
    const isRead = this.datasets.some((other) => tablesRead(other).includes(dataset.table));
    if (!table || !isRead) return;
    const isInLake = build.stored?.name === dataset.table && (await build.isUnchanged());
    if (!isInLake) this.standIns.set(dataset.table, table);
  }

  private errorOf(table: string): Failure | undefined {
    return this.builds.get(table)?.result.report.error ?? undefined;
  }
}
