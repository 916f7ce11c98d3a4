import { listed, type Place, required, shortName } from '@tidegate/core';
import type { PipelineFlows } from './definitions.js';
import type { Findings } from './findings.js';
import type { GateGraph } from './gate.graph.js';
import { findPath } from './graph.js';
import { mayOverlap } from './file-source.js';
import { isOutside, nameOf, type OutsideInput } from './query.binder.js';
import { adviseOnOrder } from './order.advisor.js';

/** Refuses arrangements of gates that could never run, or that would let unchecked rows round a gate. */
export class GateChecker {
  constructor(
    private readonly graph: GateGraph,
    private readonly findings: Findings,
  ) {}

  check(): void {
    const pipelines = [...this.graph.pipelines.values()];
    // One loop is seen from each gate on it, and makes the other checks meaningless.
    if (pipelines.some((pipeline) => pipeline.isGate && this.refuseLoop(pipeline))) return;
    for (const pipeline of pipelines.filter(({ name }) => this.graph.gating(name).behind.size > 0)) {
      for (const [table, at] of pipeline.inputs) {
        if (!pipeline.unchecked.has(table)) this.checkInput(pipeline, table, at);
      }
      this.checkOutside(pipeline);
      this.checkTimeTravel(pipeline);
    }
    for (const job of this.graph.jobs) adviseOnOrder(job, this.graph, this.findings);
  }

  private refuseLoop({ name: gate, inputs }: PipelineFlows): boolean {
    const { graph } = this;
    const upstream = [...graph.withAncestors(inputs.keys())].filter((table) => graph.writerOf(table) !== gate);
    const table = upstream.find((each) => graph.gating(graph.writerOf(each)).behind.has(gate));
    const isBehindItself = graph.gating(gate).behind.has(gate);
    if (!isBehindItself && table === undefined) return false;

    const start = isBehindItself ? gate : graph.writerOf(table ?? '');
    const path = required(
      findPath(start, gate, (each) => graph.gatesNeeded(each)),
      'a path to the gate',
    );
    // Where the gate also waits for the pipeline, that job is the other half of the conflict.
    const steps = [...path, ...(start !== gate && graph.need(gate, start) ? [start] : [])];
    const needs = steps.slice(1).map((other, index) => {
      const pipeline = steps[index] ?? '';
      const { job, path: where } = required(graph.need(pipeline, other), 'a need');
      return {
        where,
        text: job ? `${pipeline} needs ${other} in the job ${job}` : `${pipeline} says behind: [${other}]`,
      };
    });
    const problem = isBehindItself
      ? `The gate ${gate} is behind itself`
      : `The gate ${gate} reads ${shortName(table ?? '')}, whose pipeline ${start} is behind it`;
    const message = `${problem}, so it could never pass: ${listed(needs.map(({ text }) => text))}. Remove one of these.`;
    const place = needs.map(({ where }) => this.findings.locate(where)).findLast(Boolean);
    this.findings.error('gate_cycle', message, place);
    return true;
  }

  private checkInput({ name, exported }: PipelineFlows, table: string, at: Place): void {
    const { graph } = this;
    const { behind, deciding } = graph.gating(name);
    const writer = graph.writerOf(table);
    const holders = [...behind].filter((gate) => graph.gating(gate).holds.has(table));
    const short = shortName(table);
    const optOut = exported ? 'set unchecked: true on the export' : `list ${short} under "unchecked" for ${name}`;

    for (const gate of [...deciding, ...behind]) {
      if (holders.includes(gate) || graph.gating(writer).behind.has(gate)) continue;
      // A gate beside this one is compared with it when the task runs, and a later one answers for what it reads.
      const vouches = (holder: string) =>
        !graph.gating(holder).behind.has(gate) || graph.pipelines.get(holder)?.inputs.has(table);
      const shared = !holders.some(vouches) && this.sharedOrigin(this.origins([table]), gate);
      if (!shared) continue;
      const message =
        `${name} is behind ${gate}, but reads ${short}, which comes from ${shared} and is not held by ${gate}. ` +
        `Rows that ${gate} rejects could get through. Put ${writer} behind ${gate}, have ${gate} read ${short}, or ${optOut}.`;
      this.findings.error('ungated_input', message, at);
      return;
    }

    if (holders.length === 0 && ![...behind].some((gate) => graph.gating(writer).behind.has(gate))) {
      const message = `No gate of ${name} holds ${short}, so it is read unchecked. Have a gate read it, or ${optOut}.`;
      this.findings.warn('unheld_input', message, at);
    }
    const rivals = deciding.filter((gate) => holders.includes(gate));
    const runsAll = graph.jobs.some(({ tasks }) =>
      rivals.every((gate) => tasks.some((task) => graph.pipelinesOf(task).includes(gate))),
    );
    if (rivals.length > 1 && !runsAll) {
      const message =
        `${listed(rivals)} each hold ${short}, and no job runs them together. ${name} will fail whenever they have ` +
        `seen different versions of it. Run them in one job, or ${optOut}.`;
      this.findings.warn('gates_disagree', message, at);
    }
  }

  private checkOutside({ name, flows, unchecked }: PipelineFlows): void {
    for (const { table, query } of flows.filter((flow) => !unchecked.has(flow.table))) {
      for (const input of query.inputs.filter(isOutside)) {
        const gate = this.graph
          .gating(name)
          .deciding.find((each) => this.sharedOrigin({ tables: [], outside: [input] }, each));
        if (!gate) continue;
        const message =
          `${name} is behind ${gate}, but reads ${input.kind === 'files' ? 'the files in ' : ''}${nameOf(input)} itself, and a gate can hold only tables. ` +
          `Load them into a table that ${gate} reads, or list ${shortName(table)} under "unchecked" for ${name}.`;
        this.findings.error('ungated_input', message, input.at);
      }
    }
  }

  private checkTimeTravel({ name, flows, inputs, unchecked }: PipelineFlows): void {
    for (const input of flows.flatMap(({ query }) => query.inputs)) {
      if (input.kind !== 'table' || !input.asOf || !inputs.has(input.table) || unchecked.has(input.table)) continue;
      const message =
        `${name} is behind a gate, and AS OF could give it a version that never passed. ` +
        `Remove AS OF, or list ${shortName(input.table)} under "unchecked" for ${name}.`;
      this.findings.error('ungated_input', message, input.at);
    }
  }

  private origins(tables: Iterable<string>): Origins {
    const all = [...this.graph.withAncestors(tables)];
    const inputs = all.flatMap((table) => this.graph.flows.get(table)?.query.inputs ?? []);
    return { tables: all, outside: inputs.filter(isOutside) };
  }

  /** A table or source among these that also feeds something which the gate holds. */
  private sharedOrigin(origins: Origins, gate: string): string | undefined {
    const held = this.origins(this.graph.gating(gate).holds);
    const table = origins.tables.find((each) => held.tables.includes(each));
    const isSame = (a: OutsideInput, b: OutsideInput) =>
      a.kind === 'files' && b.kind === 'files' ? mayOverlap(a.source, b.source) : nameOf(a) === nameOf(b);
    const source = origins.outside.find((input) => held.outside.some((other) => isSame(input, other)));
    return table ? shortName(table) : source && nameOf(source);
  }
}

interface Origins {
  tables: string[];
  outside: OutsideInput[];
}
