import type { RowAccess } from '@tidegate/access';
import { isSourceKind } from '@tidegate/connectors';
import { required } from '@tidegate/core';
import type { Database } from '@tidegate/database';
import { type InputReport, type UpdateRow, updatesOfAttempts, updatesWithIds, type WaiverNote } from '@tidegate/gates';
import { fileTotalsOf, rowsPurgedFrom, type TableStore, type TableVersion, versionsSinceRebuild } from '@tidegate/lake';
import { filesLoadedBetween, type FlowReport, flowsOfAttempts, reportsOfDataset, showFlow } from '@tidegate/pipelines';
import type { BatchEvidence, PassEvidence, TableEvidence, UncheckedInput } from './evidence.js';
import { rowBalanceOf } from './row.balance.js';

/**
 * What already accounts for the inputs of a table that the tracer reaches, from the least to the most.
 *
 * - `none`: nothing does, so its unchecked inputs and sources are all listed.
 * - `listed`: it was reached through a table that is listed as unchecked, and that entry stands for its sources too.
 * - `gated`: it was reached through a table that a pass covers, so all that went into it was judged with that table.
 */
const ACCOUNTING_LEVELS = ['none', 'listed', 'gated'] as const;
type Accounting = (typeof ACCOUNTING_LEVELS)[number];

/** The versions of a table, from a rebuild on, that have been traced. */
interface TracedRange {
  table: string;
  from: number;
  to: number;
  accounting: Accounting;
}

/** A batch's read of one version of a table. */
interface TableRead {
  table: string;
  version: number;
  /** The pipeline that read the table. */
  pipeline: string;
  /** What the update recorded about this input. There is none for a table of the same pipeline. */
  report: InputReport | undefined;
}

/** A batch's read of an outside source that no gate judged. */
interface UnjudgedLoad {
  pipeline: string;
  source: UncheckedInput['source'];
}

/** The batches that make up a version, and what they read. */
interface BatchHistory {
  batches: BatchEvidence[];
  reads: TableRead[];
  unjudgedLoads: UnjudgedLoad[];
}

/** Follows a version of a table back to the source files, and collects what it finds. Use each tracer once. */
export class VersionTracer {
  /** By table and base version, the evidence of the latest version on that base that was read. */
  readonly tableEvidence = new Map<string, TableEvidence>();
  readonly waivers: WaiverNote[] = [];
  readonly uncheckedInputs: UncheckedInput[] = [];
  private readonly passIds = new Set<number>();
  private readonly traced: TracedRange[] = [];

  constructor(
    private readonly database: Database,
    private readonly tables: TableStore,
    private readonly rows: RowAccess | undefined,
  ) {}

  /** Collects the evidence of this version, and then of every version that its batches read. */
  async trace(version: TableVersion, accounting: Accounting): Promise<void> {
    const table = version.table_name;
    this.traced.push({ table, from: version.base_version, to: version.version, accounting });
    const sinceRebuild = await versionsSinceRebuild(this.database, version);
    const { batches, reads, unjudgedLoads } = await this.readBatches(version, sinceRebuild);
    if (accounting === 'none') {
      for (const { pipeline, source } of unjudgedLoads)
        this.uncheckedInputs.push({ table, version: version.version, source, read_by: pipeline, declared: false });
    }
    await this.recordTable(version, sinceRebuild, batches);
    for (const read of reads.toReversed()) await this.followRead(read, accounting);
  }

  /** The passes that the traced batches ran under, and the passes that those ran under in turn, oldest first. */
  async passes(): Promise<PassEvidence[]> {
    const updates: UpdateRow[] = [];
    let unreadIds = [...this.passIds];
    while (unreadIds.length > 0) {
      const found = await updatesWithIds(this.database, unreadIds);
      updates.push(...found);
      unreadIds = [...new Set(found.flatMap(passesUnder))].filter((id) => !this.passIds.has(id));
      for (const id of unreadIds) this.passIds.add(id);
    }
    const attemptIds = updates.map(({ attempt_id }) => attempt_id);
    const flows = await flowsOfAttempts(this.database, attemptIds);
    this.waivers.push(...updates.flatMap(({ outcome }) => outcome?.waivers ?? []));
    return updates.sort((a, b) => a.id - b.id).map((pass) => passEvidence(pass, flows.get(pass.attempt_id) ?? []));
  }

  /** Records the version's evidence, unless that of a later version on the same base already includes it. */
  private async recordTable(
    version: TableVersion,
    sinceRebuild: readonly TableVersion[],
    batches: BatchEvidence[],
  ): Promise<void> {
    const key = `${version.table_name} ${version.base_version}`;
    const recorded = this.tableEvidence.get(key);
    if (recorded && recorded.version >= version.version) return;
    const totalsOf = await fileTotalsOf(this.database, sinceRebuild);
    this.tableEvidence.set(key, {
      table: version.table_name,
      version: version.version,
      balance: rowBalanceOf(version, {
        sinceRebuild,
        batches,
        totalsOf,
        purged: await rowsPurgedFrom(this.database, version),
      }),
      batches,
      retractions: sinceRebuild.flatMap(retractionsOf),
      operations: sinceRebuild.flatMap((each) => operationsOf(each, this.rows)),
    });
  }

  /** Lists the version that was read if it went in unchecked, and traces it unless that has been done. */
  private async followRead({ table, version, pipeline, report }: TableRead, ofReader: Accounting): Promise<void> {
    let accounting = ofReader;
    if (report?.held_by) {
      accounting = 'gated';
    } else if (report && ofReader !== 'gated') {
      accounting = 'listed';
      this.uncheckedInputs.push({ table, version, source: null, read_by: pipeline, declared: report.unchecked });
    }
    if (this.isTraced(table, version, accounting)) return;
    await this.trace(await this.tables.version(this.database, table, version), accounting);
  }

  /** An earlier trace counts if no more was accounted for then, since it has listed all that a new one would. */
  private isTraced(table: string, version: number, accounting: Accounting): boolean {
    return this.traced.some(
      (range) =>
        range.table === table &&
        range.from <= version &&
        version <= range.to &&
        ACCOUNTING_LEVELS.indexOf(range.accounting) <= ACCOUNTING_LEVELS.indexOf(accounting),
    );
  }

  /** Reads the batches that make up a version, and notes their waivers and the passes that they ran under. */
  private async readBatches(newest: TableVersion, sinceRebuild: readonly TableVersion[]): Promise<BatchHistory> {
    const attemptIds = sinceRebuild.flatMap(({ attempt_id }) => attempt_id ?? []);
    const updates = await updatesOfAttempts(this.database, attemptIds);
    const reports = await reportsOfDataset(this.database, newest.table_name, attemptIds);
    const loaded = await filesLoadedBetween(this.database, newest.table_name, newest.base_version, newest.version);
    const filesByVersion = new Map<number, BatchEvidence['files']>(sinceRebuild.map(({ version }) => [version, []]));
    for (const { version, ...file } of loaded) filesByVersion.get(version)?.push(file);

    const history: BatchHistory = { batches: [], reads: [], unjudgedLoads: [] };
    for (const version of sinceRebuild) {
      if (version.attempt_id === null) continue;
      const update = updates.get(version.attempt_id);
      const report = reports.get(version.attempt_id);
      if (!update || !report) continue;
      for (const id of passesUnder(update)) this.passIds.add(id);
      if (update.outcome?.atomic && update.outcome.pass) this.passIds.add(update.id);
      this.waivers.push(...report.waivers);
      addInputs(history, update, report);
      const files = required(filesByVersion.get(version.version), 'the files of a version');
      history.batches.push(batchEvidence(version, update, report, files));
    }
    return history;
  }
}

/** The ids of the passes that an update ran under. */
function passesUnder({ saw, outcome, inputs }: UpdateRow): number[] {
  // An update that failed in another flow has no outcome, but its inputs still name their gates.
  const gates = outcome?.under ?? inputs.flatMap(({ held_by }) => held_by?.gate ?? []);
  return gates.flatMap((gate) => saw[gate] ?? []);
}

function inputReportOf(update: UpdateRow, table: string): InputReport | undefined {
  return update.inputs.find((input) => input.table === table);
}

/** Adds to the history the tables that one batch read, and the sources that it loaded unjudged. */
function addInputs(history: BatchHistory, update: UpdateRow, report: FlowReport): void {
  const { pipeline } = update;
  // A gate judges what it loads itself. But if it is behind other gates, such a load bypasses those.
  const areLoadsJudged = update.outcome?.pass !== undefined && passesUnder(update).length === 0;
  for (const { kind, name, version } of report.inputs) {
    if (version !== null) history.reads.push({ table: name, version, pipeline, report: inputReportOf(update, name) });
    else if (isSourceKind(kind) && !areLoadsJudged) history.unjudgedLoads.push({ pipeline, source: { kind, name } });
  }
}

function batchEvidence(
  version: TableVersion,
  update: UpdateRow,
  report: FlowReport,
  files: BatchEvidence['files'],
): BatchEvidence {
  return {
    version: version.version,
    committed_at: version.committed_at.toISOString(),
    pipeline: update.pipeline,
    job: update.job,
    run_id: update.run_id,
    rows_in: report.rows_in,
    rows_written: report.rows_written,
    rows_dropped: report.rows_dropped,
    rows_erased: showFlow(report, false).rows_erased,
    snapshot: showFlow(report, false).snapshot,
    rules: report.expectations,
    inputs: report.inputs.map((input) => ({
      ...input,
      held_by: inputReportOf(update, input.name)?.held_by?.gate ?? null,
    })),
    files,
  };
}

function passEvidence(pass: UpdateRow, flows: readonly FlowReport[]): PassEvidence {
  const covered = Object.entries(pass.outcome?.pass?.holds ?? {});
  return {
    gate: pass.pipeline,
    run_id: pass.run_id,
    passed_at: required(pass.succeeded_at, 'the time of a pass').toISOString(),
    holds: Object.fromEntries(covered.map(([table, { version }]) => [table, version])),
    checks: flows
      .filter(({ expectations }) => expectations.length > 0)
      .map(({ dataset, rows_in, expectations }) => ({ dataset, rows_in, rules: expectations })),
  };
}

function retractionsOf({ version, retracted }: TableVersion): TableEvidence['retractions'] {
  return retracted.map(({ path, rows, quarantined }) => ({ version, path, rows, quarantined }));
}

/** The operation that made a version, as a list of one or none. A compaction changes no rows, and is left out. */
function operationsOf(
  { table_name, operation, version, committed_at }: TableVersion,
  rows: RowAccess | undefined,
): TableEvidence['operations'] {
  if (!operation || operation.kind === 'compact') return [];
  const { closed_path: _path, kind, ...facts } = operation;
  const evidence = { version, at: committed_at.toISOString(), kind, ...facts };
  // The filter and the edits can quote the values of rows.
  return [rows?.seesUnpassedRowsOf(table_name) ? evidence : { ...evidence, where: null, set: null }];
}
