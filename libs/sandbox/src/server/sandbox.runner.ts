import { Inject, Injectable } from '@nestjs/common';
import { Scratch } from '@tidegate/connectors';
import { type Settings, TidegateError } from '@tidegate/core';
import { Database } from '@tidegate/database';
import { type Dataset, isOutside, type Pipeline, tablesDownstreamOf } from '@tidegate/definitions';
import { QUERY_SPILL_FACTOR } from '@tidegate/engine';
import { Lake } from '@tidegate/lake';
import { InputLoader, ReadGuard, SOURCE_NOT_DEPLOYED } from '@tidegate/pipelines';
import { changeOfProject, DefinitionStore, linkChange } from '@tidegate/revisions';
import { SETTINGS } from '@tidegate/runtime';
import { canFail, RUN_DATE } from '@tidegate/sql';
import { checkParameters, datasetNamed, defaultParameters } from '../dataset.choice.js';
import { ChangeScope } from './change.scope.js';
import { sampleInputs } from './input.sampler.js';
import { ProjectDiffer } from './project.differ.js';
import { ProjectSandbox } from './project.sandbox.js';
import type {
  Diff,
  DiffRequest,
  FolderRequest,
  InputRows,
  InputsRequest,
  Preview,
  PreviewRequest,
} from './sandbox.request.js';
import { type ProjectChange, whyOutOfReach } from './source.reach.js';
import { pendingRenames } from './stored.table.js';
import { previewOf } from './table.previewer.js';

const MEASURE_EVERY_MS = 500;

/** The datasets that a request is about, and the gates to make a forecast for. */
interface Wanted {
  datasets: Dataset[];
  gates: Pipeline[];
}

/** Answers requests to run a project's folder on this server's data. It commits nothing, and writes only to scratch space. */
@Injectable()
export class SandboxRunner {
  constructor(
    private readonly database: Database,
    private readonly definitions: DefinitionStore,
    private readonly lake: Lake,
    private readonly loader: InputLoader,
    private readonly guard: ReadGuard,
    @Inject(SETTINGS) private readonly settings: Settings,
  ) {}

  async preview(request: PreviewRequest, signal: AbortSignal): Promise<Preview> {
    const { change, scope } = await this.link(request);
    const dataset = datasetNamed(change.after, request.table);
    const gates = scope.gates(dataset).filter(({ name }) => name !== dataset.pipeline);
    return this.inSandbox(
      request,
      { change, scope, signal },
      { datasets: [dataset], gates },
      async (sandbox, toBuild) => {
        await sandbox.build(toBuild, { withNewInput: dataset });
        return previewOf(sandbox, dataset, gates, request);
      },
    );
  }

  async diff(request: DiffRequest, signal: AbortSignal): Promise<Diff> {
    const { change, scope } = await this.link(request);
    const only = request.table === undefined ? undefined : datasetNamed(change.after, request.table);
    // A view of a stream has no rows of its own. Its changes show in the tables that read it.
    const hasRows = (dataset: Dataset) =>
      change.after.datasets.has(dataset.table) || dataset.kind === 'materialized_view';
    const downstream = only && [only.table, ...tablesDownstreamOf(change.after, [only.table])];
    const datasets = scope.datasets.filter(
      (each) => scope.affected.has(each.table) && hasRows(each) && (downstream?.includes(each.table) ?? true),
    );
    const gates = [...new Set(datasets.flatMap((dataset) => scope.gates(dataset)))];
    return this.inSandbox(request, { change, scope, signal }, { datasets, gates }, async (sandbox, toBuild) => {
      await sandbox.build(toBuild);
      return new ProjectDiffer(sandbox, request).diff(datasets, gates);
    });
  }

  async inputs(request: InputsRequest, signal: AbortSignal): Promise<InputRows> {
    const { change, scope } = await this.link(request);
    const dataset = datasetNamed(change.after, request.table);
    return this.inSandbox(
      request,
      { change, scope, signal },
      { datasets: [dataset], gates: [] },
      async (sandbox, toBuild) => {
        await sandbox.build(toBuild, { skipped: dataset });
        return sampleInputs(sandbox, dataset, request);
      },
    );
  }

  /** Links the folder with all else on the server, as a deploy would. */
  private async link({
    project,
    files,
    variables,
    target,
  }: FolderRequest): Promise<{ change: ProjectChange; scope: ChangeScope }> {
    const before = await this.definitions.current();
    const { after } = linkChange(before, changeOfProject(project, { files, variables, target }).change);
    return { change: { project, before, after }, scope: new ChangeScope(before, after) };
  }

  /** Works out what must be built, checks that the caller may have that done, and gives `work` a sandbox for it. */
  private async inSandbox<T>(
    request: FolderRequest,
    { change, scope, signal }: { change: ProjectChange; scope: ChangeScope; signal: AbortSignal },
    { datasets, gates }: Wanted,
    work: (sandbox: ProjectSandbox, toBuild: Dataset[]) => Promise<T>,
  ): Promise<T> {
    const { database, lake, loader, guard } = this;
    const written = await lake.tables.newestNumbers(database);
    const judging = gates
      .flatMap((gate) => gate.datasets)
      .filter(({ table, expectations }) => scope.affected.has(table) || expectations.some(canFail));
    const toBuild = scope.toBuild([...datasets, ...judging], (table) => written.has(table));
    refuseUnreachable(request, change, scope, toBuild);

    // One clock for the deployed SQL and the folder's, so that the time makes no difference between them.
    const now = new Date();
    const parameters = {
      [RUN_DATE]: now.toISOString().slice(0, 10),
      ...defaultParameters(change.before, toBuild),
      ...defaultParameters(change.after, toBuild),
      ...request.parameters,
    };
    if (toBuild.length > 0) checkParameters(toBuild, request.parameters ?? {}, parameters);

    const scratch = loader.engine.newScratch();
    const tooLarge = new AbortController();
    const timer = setInterval(() => void this.stopIfTooLarge(scratch, tooLarge), MEASURE_EVERY_MS);
    const options = {
      signal: AbortSignal.any([signal, tooLarge.signal]),
      now,
      parameters,
      scratch,
      connections: change.after.connections,
    };
    const tools = { database, lake, loader, guard, engine: loader.engine, options };
    try {
      return await work(new ProjectSandbox(tools, change, scope, await pendingRenames(tools, change.after)), toBuild);
    } catch (error) {
      tooLarge.signal.throwIfAborted();
      throw error;
    } finally {
      clearInterval(timer);
      await scratch.remove();
    }
  }

  /** The tables of a sandbox may take as much of the disk as a query may spill to it. */
  private async stopIfTooLarge(scratch: Scratch, tooLarge: AbortController): Promise<void> {
    const mostMb = QUERY_SPILL_FACTOR * this.settings.queryMemoryMb;
    const bytes = await scratch.bytes().catch(() => 0);
    if (bytes <= mostMb * 2 ** 20) return;
    const message = `The tables that this builds take over ${mostMb} MB. Name one table, or raise TIDEGATE_QUERY_MEMORY_MB.`;
    tooLarge.abort(new TidegateError('result_too_large', message));
  }
}

/** Throws where the folder's SQL would read something that the caller may not. */
function refuseUnreachable(
  { rights, project }: FolderRequest,
  change: ProjectChange,
  scope: ChangeScope,
  datasets: readonly Dataset[],
): void {
  for (const dataset of datasets) {
    const isAsDeployed = !scope.changed.has(dataset.table);
    for (const input of dataset.query.inputs) {
      const { at } = input;
      if (input.kind === 'system' && input.name === 'audit' && !rights.readsAudit)
        throw new TidegateError('forbidden', 'system.audit needs the role operator.', { at });
      if (!isOutside(input) || rights.reachesAnySource) continue;
      // A deployed dataset can be another project's. It reads what that project does, through connections that this one can have changed.
      const owner = change.before.stored.find(({ kind, name }) => kind === 'pipeline' && name === dataset.pipeline);
      const refusal = whyOutOfReach({ ...change, project: isAsDeployed && owner ? owner.project : project }, input);
      if (refusal) throw new TidegateError(SOURCE_NOT_DEPLOYED, refusal, { at });
    }
  }
}
