import { mayOverlap } from '@tidegate/connectors';
import { listed, type Place, required, shortName } from '@tidegate/core';
import { canFail } from '@tidegate/sql';
import { fileSourceOf } from '../datasets/query.binder.js';
import { type Dataset, type Definitions, type Pipeline, tablesRead, takesDeliveries } from '../definitions.js';
import type { Findings } from '../findings.js';
import { findPath } from '../graph.js';
import type { GateGraph } from './gate.graph.js';
import { howToOptOut, withAncestors } from './gate.reach.js';
import { gatedViewsAmong, viewsAhead } from './gated.views.js';
import { adviseOnOrder } from './order.advisor.js';
import { UngatedInputs } from './ungated.inputs.js';

/** Why a gate could never pass. */
interface GateCycle {
  /** The pipeline from which a chain of needs leads to the gate. It can be the gate itself. */
  start: string;
  /** The first words of the error's message. */
  problem: string;
}

/**
 * Refuses arrangements of gates that could never run, or that would let unchecked rows round a gate. It warns of those
 * that are safe only as long as some run doesn't have to be stopped.
 */
export class GateChecker {
  constructor(
    private readonly definitions: Definitions,
    private readonly graph: GateGraph,
    private readonly findings: Findings,
  ) {}

  check(): void {
    const pipelines = [...this.definitions.pipelines.values()];
    for (const gate of pipelines.filter(({ isGate }) => isGate)) {
      const cycle = this.findCycle(gate);
      if (!cycle) continue;
      // Only the first is reported: each gate on a cycle would report it again, and it makes the other checks meaningless.
      this.refuseCycle(gate.name, cycle);
      return;
    }
    const ungated = new UngatedInputs(this.definitions, mayOverlap);
    for (const pipeline of pipelines) {
      const errors = ungated.of(pipeline);
      for (const problem of errors) this.findings.add('errors', problem);
      if (errors.length === 0 && pipeline.behind.size > 0) this.warnOfInputs(pipeline);
      this.warnOfViewsAhead(pipeline);
      if (pipeline.logsPassed) this.requireCovered(pipeline);
    }
    this.warnOfUngatedViews(ungated);
    for (const job of this.graph.jobs) adviseOnOrder(job, this.graph, this.findings);
  }

  /** A gate covers all of a pipeline's tables, or none. */
  private requireCovered({ name, datasets }: Pipeline): void {
    const gates = [...this.definitions.pipelines.values()];
    if (datasets.some(({ table }) => gates.some(({ covers }) => covers.has(table)))) return;
    const message =
      `The pipeline ${name} has delta_log: passed, and no gate covers its tables, so other engines would never get a row. ` +
      `Give it, or a pipeline that reads from it, a rule with ON VIOLATION FAIL UPDATE. Or remove delta_log.`;
    this.findings.error('not_covered', message, ['pipelines', name, 'delta_log']);
  }

  /** Finds out whether a gate waits for itself, or reads from a pipeline that waits for it. */
  private findCycle({ name: gate, inputs }: Pipeline): GateCycle | undefined {
    const { graph } = this;
    if (graph.gating(gate).behind.has(gate)) return { start: gate, problem: `The gate ${gate} is behind itself` };
    for (const table of withAncestors(graph, inputs.keys())) {
      const writer = graph.writerOf(table);
      if (!graph.gating(writer).behind.has(gate)) continue;
      return {
        start: writer,
        problem: `The gate ${gate} reads ${shortName(table)}, whose pipeline ${writer} is behind it`,
      };
    }
    return undefined;
  }

  private refuseCycle(gate: string, { start, problem }: GateCycle): void {
    const { graph } = this;
    const path = findPath(start, gate, (each) => graph.gatesNeeded(each));
    const steps = [...required(path, 'a path to the gate')];
    // Where the gate also waits for the pipeline, that job is the other half of the conflict.
    if (start !== gate && graph.need(gate, start)) steps.push(start);

    const reasons: string[] = [];
    let place: Place | undefined;
    let pipeline = start;
    for (const needed of steps.slice(1)) {
      const { job, path: key } = required(graph.need(pipeline, needed), 'a need');
      reasons.push(job ? `${pipeline} needs ${needed} in the job ${job}` : `${pipeline} says behind: [${needed}]`);
      place = this.findings.locate(key) ?? place;
      pipeline = needed;
    }
    const message = `${problem}, so it could never pass: ${listed(reasons)}. Remove one of these.`;
    this.findings.error('gate_cycle', message, place);
  }

  private warnOfInputs(reader: Pipeline): void {
    for (const [table, at] of reader.inputs) {
      if (!reader.unchecked.has(table)) this.warnOfCoverage(reader, table, at);
    }
    this.warnOfFiles(reader);
    this.warnOfEarlyJoins(reader);
  }

  /** Warns where no gate covers a table, or where several do and may have seen different versions of it. */
  private warnOfCoverage(reader: Pipeline, table: string, at: Place): void {
    const { graph } = this;
    const { name, behind, deciding } = reader;
    const writer = graph.writerOf(table);
    const coveringGates = [...behind].filter((gate) => graph.gating(gate).covers.has(table));
    const short = shortName(table);
    const optOut = howToOptOut(reader, table);

    const isWrittenBehindGate = [...behind].some((gate) => graph.gating(writer).behind.has(gate));
    if (coveringGates.length === 0 && !isWrittenBehindGate) {
      const message = `No gate of ${name} holds ${short}, so it is read unchecked. Have a gate read it, or ${optOut}.`;
      this.findings.warn('unheld_input', message, at);
    }
    const decidingGates = deciding.filter((gate) => coveringGates.includes(gate));
    const oneJobRunsAll = graph.jobs.some(({ tasks }) =>
      decidingGates.every((gate) => tasks.some((task) => graph.pipelinesOf(task).includes(gate))),
    );
    if (decidingGates.length > 1 && !oneJobRunsAll) {
      const message =
        `${listed(decidingGates)} each hold ${short}, and no job runs them together. ${name} will fail whenever they have ` +
        `seen different versions of it. Run them in one job, or ${optOut}.`;
      this.findings.warn('gates_disagree', message, at);
    }
  }

  /** Warns of files that are read behind a gate. Nothing tells where they came from. A command may have copied them from what a gate rejected. */
  private warnOfFiles(reader: Pipeline): void {
    const strictTables = reader.datasets.filter(hasFailRule).map(({ table }) => table);
    const judgedHere = withAncestors(this.definitions, strictTables);
    for (const { table, query } of reader.datasets) {
      if (reader.unchecked.has(table) || judgedHere.has(table)) continue;
      for (const input of query.inputs) {
        const source = fileSourceOf(input);
        if (!source) continue;
        const message =
          `No gate of ${reader.name} holds the files in ${source.path}, so they are read unchecked. ` +
          `Load them into a table that a gate reads, or ${howToOptOut(reader, table)}.`;
        this.findings.warn('unheld_input', message, input.at);
      }
    }
  }

  /** A stream that joins a table before the gate has judged it keeps what it made of a rejected version. */
  private warnOfEarlyJoins(reader: Pipeline): void {
    const { datasets, pipelines } = this.definitions;
    const upstream = withAncestors(this.definitions, reader.inputs.keys(), (table) => reader.unchecked.has(table));
    const streams = [...upstream].flatMap((table) => datasets.get(table) ?? []).filter(takesDeliveries);
    for (const gate of reader.behind) {
      const strict = pipelines.get(gate)?.datasets.filter(hasFailRule) ?? [];
      const judged = strict.filter(({ kind }) => kind === 'materialized_view').flatMap(tablesRead);
      const judgedUpstream = new Set(judged.filter((table) => upstream.has(table)));
      for (const stream of streams) {
        if (!pipelines.get(stream.pipeline)?.behind.has(gate)) this.warnOfJoinsTo(judgedUpstream, stream, gate);
      }
    }
  }

  private warnOfJoinsTo(judged: ReadonlySet<string>, { table, query }: Dataset, gate: string): void {
    for (const input of query.inputs) {
      if (input.kind !== 'table' || input.stream || !judged.has(input.table)) continue;
      const message =
        `${shortName(table)} joins ${shortName(input.table)} before ${gate} has judged it. If ${gate} rejects a version, ` +
        `the rows that were joined to it need a full refresh. To spare that, make the join behind ${gate}.`;
      this.findings.warn('joined_before_gate', message, input.at);
    }
  }

  private warnOfViewsAhead(pipeline: Pipeline): void {
    for (const { view, gates, inputs } of viewsAhead(this.definitions, pipeline)) {
      const message =
        `${pipeline.name} reads the view ${shortName(view)}, which is behind ${listed(gates)}, and isn't behind that itself. ` +
        `It will fail whenever the view's tables have rows that have not passed. Give it behind: [${gates.join(', ')}].`;
      this.findings.warn('ungated_view', message, inputs[0]?.at);
    }
  }

  /** Warns of views that would let rows round a gate. A view runs only when it is read, so the reads fail, and not the deploy. */
  private warnOfUngatedViews(ungated: UngatedInputs): void {
    for (const { inputs } of this.definitions.views.values()) {
      for (const gated of gatedViewsAmong(this.definitions, inputs)) {
        for (const problem of ungated.of(gated.reader, [{ table: gated.view, query: gated }])) {
          const message = `Queries of the view ${shortName(gated.view)} will fail. ${problem.message}`;
          this.findings.add('warnings', { ...problem, code: 'ungated_view', message });
        }
      }
    }
  }
}

function hasFailRule({ expectations }: Dataset): boolean {
  return expectations.some(canFail);
}
