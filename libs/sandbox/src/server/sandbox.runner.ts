import { Inject, Injectable } from '@nestjs/common';
import { RowAccess } from '@tidegate/access';
import type { Settings } from '@tidegate/core';
import { Database } from '@tidegate/database';
import type { Dataset, Definitions } from '@tidegate/definitions';
import { QUERY_SPILL_FACTOR } from '@tidegate/engine';
import { Lake } from '@tidegate/lake';
import { InputLoader, ReadGuard } from '@tidegate/pipelines';
import { changeOfProject, DefinitionStore, linkChange } from '@tidegate/revisions';
import { SETTINGS } from '@tidegate/runtime';
import { datasetNamed } from '../dataset.finder.js';
import { checkParameters, parametersFor } from '../parameters.js';
import { ChangeScope } from './change.scope.js';
import { sampleInputs } from './input.sampler.js';
import { ProjectDiffer } from './project.differ.js';
import { ProjectSandbox } from './project.sandbox.js';
import type { Diff, InputRows, Preview } from './sandbox.answers.js';
import type { DiffRequest, FolderRequest, InputsRequest, PreviewRequest } from './sandbox.request.js';
import { withLimitedScratch } from './scratch.limit.js';
import type { ServerTools } from './server.inputs.js';
import { type ProjectChange, refuseBeyondLimits, refuseOutOfReach } from './source.reach.js';
import { pendingRenames } from './stored.table.js';
import { previewOf } from './table.previewer.js';

/** A request whose folder has been linked with all else on the server. */
interface LinkedRequest {
  request: FolderRequest;
  change: ProjectChange;
  scope: ChangeScope;
  signal: AbortSignal;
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
    const linked = await this.link(request, signal);
    const dataset = datasetNamed(linked.change.after, request.table);
    const gates = linked.scope.gates(dataset).filter(({ name }) => name !== dataset.pipeline);
    return this.inSandbox(linked, [dataset, ...linked.scope.deciding(gates)], async (sandbox) => {
      await sandbox.buildAll(dataset);
      return previewOf(sandbox, dataset, gates, request);
    });
  }

  async diff(request: DiffRequest, signal: AbortSignal): Promise<Diff> {
    const linked = await this.link(request, signal);
    const { change, scope } = linked;
    const shown = scope.toCompare(request.table === undefined ? undefined : datasetNamed(change.after, request.table));
    const gates = [...new Set(shown.flatMap((dataset) => scope.gates(dataset)))];
    return this.inSandbox(linked, [...shown, ...scope.deciding(gates)], async (sandbox) => {
      await sandbox.buildAll();
      return new ProjectDiffer(sandbox, request).diff(shown, gates);
    });
  }

  async inputs(request: InputsRequest, signal: AbortSignal): Promise<InputRows> {
    const linked = await this.link(request, signal);
    const dataset = datasetNamed(linked.change.after, request.table);
    return this.inSandbox(linked, [dataset], (sandbox) => sampleInputs(sandbox, dataset, request));
  }

  private async link(request: FolderRequest, signal: AbortSignal): Promise<LinkedRequest> {
    const { project } = request;
    const before = await this.definitions.current();
    const { after } = linkChange(before, changeOfProject(project, request).change);
    return { request, signal, change: { project, before, after }, scope: new ChangeScope(before, after) };
  }

  /** Works out what must be built for the `wanted` datasets, checks that the caller may have that done, and gives `work` a sandbox. */
  private async inSandbox<T>(
    { request, change, scope, signal }: LinkedRequest,
    wanted: readonly Dataset[],
    work: (sandbox: ProjectSandbox) => Promise<T>,
  ): Promise<T> {
    const { database, lake, loader, guard } = this;
    const written = await lake.tables.newestNumbers(database);
    const datasets = scope.toBuild(wanted, (table) => written.has(table));
    refuseOutOfReach(change, request.grant, datasets);
    refuseBeyondLimits(change, new RowAccess(request.grant), datasets, (table) => written.has(table));

    // One clock for the deployed SQL and the folder's, so that the time makes no difference between them.
    const now = new Date();
    const given = request.parameters ?? {};
    const parametersIn = (definitions: Definitions) => parametersFor(definitions, datasets, given, now);
    if (datasets.length > 0) checkParameters(datasets, given, parametersIn(change.after));

    const { engine } = loader;
    const scratch = engine.newScratch();
    return withLimitedScratch(scratch, QUERY_SPILL_FACTOR * this.settings.queryMemoryMb, (tooLarge) => {
      const shared = { signal: AbortSignal.any([signal, tooLarge]), now, scratch };
      const toolsFor = (definitions: Definitions): ServerTools => {
        const options = { ...shared, parameters: parametersIn(definitions), connections: definitions.connections };
        return { database, lake, loader, guard, engine, options };
      };
      const renames = pendingRenames(change.after, (table) => written.has(table));
      const context = { tools: toolsFor(change.after), deployedTools: toolsFor(change.before), change, scope, renames };
      return work(new ProjectSandbox(context, datasets));
    });
  }
}
