import { type Failure, listed, shortName } from '@tidegate/core';
import { type Flow, tablesRead } from '@tidegate/definitions';
import type { TableStore } from '@tidegate/lake';
import type { FaultPoints } from './fault.points.js';
import { emptyReport, failureOf, type FlowReport } from './flow.report.js';
import type { FlowRunner } from './flow.runner.js';
import { queueFlows, recordVerdict } from './flow.store.js';
import { outcomeOf } from './gates/pass.policy.js';
import { planReads } from './gates/read.policy.js';
import type { UpdateContext } from './update.context.js';
import { loadSituation, startUpdate, succeedUpdate } from './update.store.js';

/** Runs one update of a pipeline. The caller makes sure that it is the pipeline's only one. */
export class UpdateRunner {
  constructor(
    private readonly tables: TableStore,
    private readonly flows: FlowRunner,
    private readonly faultPoint: FaultPoints,
  ) {}

  /** Returns why a flow failed, if one did. It throws where a gate stops the update before it starts. */
  async run(context: UpdateContext): Promise<Failure | undefined> {
    const { pipeline } = context;
    const own = pipeline.flows.map(({ table }) => table);
    await this.faultPoint('before_reads', pipeline.name);
    const { situation, plan, id, versions } = await context.guarded(async (sql) => {
      const situation = await loadSituation(sql, context);
      const plan = planReads(situation);
      const newest = await this.tables.newestNumbers(sql, [...own, ...plan.reads.keys()]);
      await queueFlows(
        sql,
        context.attemptId,
        pipeline.flows.map((flow) => emptyReport(flow, 'QUEUED')),
      );
      const versions = new Map([
        ...newest,
        ...[...plan.reads].map(([table, { version }]) => [table, version] as const),
      ]);
      return { situation, plan, versions, id: await startUpdate(sql, context, plan, newest) };
    });

    const reports: FlowReport[] = [];
    for (const flow of pipeline.flows) {
      const unready = reports.filter(({ dataset, state }) => state !== 'SUCCESS' && tablesRead(flow).includes(dataset));
      const report =
        unready.length > 0 ? await skip(context, flow, unready) : await this.flows.run(context, flow, versions);
      if (report.version !== null) versions.set(flow.table, report.version);
      reports.push(report);
    }

    const failure = failureOf(reports);
    if (failure) return failure;
    const outcome = outcomeOf(
      situation,
      plan,
      id,
      Object.fromEntries([...versions].filter(([table]) => own.includes(table))),
      reports.flatMap(({ waivers }) => waivers),
    );
    await context.guarded((sql) => succeedUpdate(sql, context, id, outcome));
    return undefined;
  }
}

async function skip(context: UpdateContext, flow: Flow, unready: readonly FlowReport[]): Promise<FlowReport> {
  const note = `It reads ${listed(unready.map(({ dataset }) => shortName(dataset)))}, which failed or was skipped.`;
  const report = { ...emptyReport(flow, 'SKIPPED'), notes: [note] };
  await context.guarded((sql) => recordVerdict(sql, context, report));
  return report;
}
