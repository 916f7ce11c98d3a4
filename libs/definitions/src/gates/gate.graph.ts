import { tableIdentity } from '@tidegate/connectors';
import type { Dataset, Definitions, Gating, PipelineDatasets } from '../definitions.js';
import { reachable } from '../graph.js';
import { type Job, stopsAtFailure, type Task } from '../jobs/job.js';
import type { Path } from '../project/schema.issues.js';

/** One reason why a pipeline must wait for another. */
export interface Need {
  /** The job in which it waits. Undefined where the pipeline's own `behind` makes it wait. */
  job: string | undefined;
  /** The key of `tidegate.yml` that makes it wait. */
  path: Path;
}

/** One entry under `behind`, with its key in `tidegate.yml`. */
export interface DeclaredGate {
  reader: string;
  gate: string;
  path: Path;
}

/** Which pipelines are behind which gates, and what each gate covers. It follows from the definitions alone. */
export class GateGraph {
  /** For each pipeline, the pipelines that it needs in some job, directly or through other tasks, or by `behind`. */
  private readonly needs = new Map<string, Map<string, Need>>();
  private readonly gatings = new Map<string, Gating>();
  private readonly pipelinesOfJob = new Map<string, string[]>();

  constructor(
    readonly pipelines: ReadonlyMap<string, PipelineDatasets>,
    readonly datasets: ReadonlyMap<string, Dataset>,
    /** The jobs, each after the jobs that it runs. */
    readonly jobs: readonly Job[],
    declared: readonly DeclaredGate[],
    connections: Definitions['connections'],
  ) {
    for (const { reader, gate, path } of declared) this.addNeed(reader, gate, { job: undefined, path });
    for (const job of jobs) this.addNeedsOfJob(job);
    this.shareNeedsOfExports(connections);
  }

  /** The pipelines that a task runs. A job task stands for all the pipelines of the job that it runs. */
  pipelinesOf({ work, pipeline }: Task): string[] {
    const own = pipeline === null ? [] : [pipeline];
    return work.kind === 'job' ? [...own, ...(this.pipelinesOfJob.get(work.job) ?? [])] : own;
  }

  need(pipeline: string, other: string): Need | undefined {
    return this.needs.get(pipeline)?.get(other);
  }

  /** The gates that the pipeline needs itself. It is also behind those that they need. */
  gatesNeeded(pipeline: string): string[] {
    return [...(this.needs.get(pipeline)?.keys() ?? [])].filter((other) => this.pipelines.get(other)?.isGate);
  }

  gating(name: string): Gating {
    const known = this.gatings.get(name);
    if (known) return known;
    const gatesBefore = (starts: Iterable<string>) => reachable(starts, (each) => this.gatesNeeded(each));
    const behind = gatesBefore([name]);
    const earlier = gatesBefore(behind);
    const gates = this.pipelines.get(name)?.isGate ? [name, ...behind] : [];
    const seen = new Set(gates.flatMap((gate) => [gate, ...this.pipelinesRead(gate)]));
    const covers = [...seen].flatMap(
      (pipeline) => this.pipelines.get(pipeline)?.datasets.map(({ table }) => table) ?? [],
    );
    const gating = {
      behind,
      deciding: [...behind].filter((gate) => !earlier.has(gate)).sort(),
      covers: new Set(covers),
    };
    this.gatings.set(name, gating);
    return gating;
  }

  /** The pipeline that writes a table. Empty for a table that no linked dataset writes. */
  writerOf(table: string): string {
    return this.datasets.get(table)?.pipeline ?? '';
  }

  private addNeedsOfJob({ name: job, tasks }: Job): void {
    this.pipelinesOfJob.set(job, [...new Set(tasks.flatMap((task) => this.pipelinesOf(task)))]);
    /** For each task, the pipelines whose failure would keep it from succeeding. */
    const blocking = new Map<string, string[]>();
    for (const task of tasks) {
      const parents = stopsAtFailure(task.runIf) ? task.dependsOn : [];
      const needed = new Set(parents.flatMap((parent) => blocking.get(parent) ?? []));
      blocking.set(task.key, [...this.pipelinesOf(task), ...needed]);
      const need = { job, path: ['jobs', job, 'tasks', task.key, 'depends_on'] };
      for (const pipeline of this.pipelinesOf(task)) {
        for (const other of needed) this.addNeed(pipeline, other, need);
      }
    }
  }

  /** Exports that write to one table, under whatever names, wait for the same pipelines. */
  private shareNeedsOfExports(connections: Definitions['connections']): void {
    const exports = [...this.pipelines.values()].flatMap(({ name, exported }) =>
      exported ? [{ name, target: tableIdentity(connections, { ...exported, table: exported.to }) }] : [],
    );
    for (const { name, target } of exports) {
      for (const other of exports.filter((each) => each.target === target))
        for (const [needed, need] of this.needs.get(other.name) ?? []) this.addNeed(name, needed, need);
    }
  }

  private pipelinesRead(pipeline: string): string[] {
    return [...(this.pipelines.get(pipeline)?.inputs.keys() ?? [])].map((table) => this.writerOf(table));
  }

  private addNeed(pipeline: string, other: string, need: Need): void {
    const needs = this.needs.get(pipeline) ?? new Map<string, Need>();
    if (!needs.has(other)) needs.set(other, need);
    this.needs.set(pipeline, needs);
  }
}
