import { Injectable } from '@nestjs/common';
import { someNames, type SourceComparison } from '@tidegate/connectors';
import { counted, listed, type Problem, type Rename, shortName } from '@tidegate/core';
import type { Sql } from '@tidegate/database';
import {
  type Dataset,
  type Definitions,
  fileSourceOf,
  Findings,
  inputName,
  tablesRead,
  takesDeliveries,
  UngatedInputs,
} from '@tidegate/definitions';
import { coveredTables, hasAnyUpdate, lastPassedVersions } from '@tidegate/gates';
import { rowsChangedBy, TableStore } from '@tidegate/lake';
import { type Change, type Revision, targetOf } from '@tidegate/revisions';
import { erasuresOf } from '../erasures/erasure.store.js';
import { withRealPaths } from '../reading/real.paths.js';
import { SourceLoader } from '../reading/source.loader.js';
import { dateDependenceOf } from '../rejections/date.policy.js';
import { canBeDiluted } from '../rejections/delivery.policy.js';
import type { Rejection } from '../rejections/rejection.js';
import { loadRejections } from '../rejections/rejection.store.js';
import { loadsOf } from '../stores/checkpoint.store.js';
import { findDroppedGates } from './dropped.gates.js';

/**
 * Throws where a reader could bypass its gates by another path to the same files. A pipeline that had such a path in
 * `before` already gets only warnings, which are returned.
 */
export async function refuseUngatedPaths(sources: SourceLoader, after: Definitions, before?: Definitions) {
  const problemsOf = (definitions: Definitions, name: string) => {
    const reader = definitions.pipelines.get(name);
    return withRealPaths(sources, (mayShare) => (reader ? new UngatedInputs(definitions, mayShare).of(reader) : []));
  };
  const hadProblems = async (name: string) => before !== undefined && (await problemsOf(before, name)).length > 0;

  const findings = new Findings();
  for (const name of after.pipelines.keys()) {
    const problems = await problemsOf(after, name);
    if (problems.length === 0) continue;
    const severity = (await hadProblems(name)) ? 'warnings' : 'errors';
    for (const problem of problems) findings.add(severity, problem);
  }
  findings.throwIfAny();
  return findings.warnings;
}

const howToRename = ({ table }: Dataset) =>
  `To keep the table under its new name, give it TBLPROPERTIES ('renamed_from' = '${shortName(table)}').`;

/** Finds the changes of definitions that would lose a rejection, loaded rows or the protection of a gate. */
@Injectable()
export class DeployGuard {
  constructor(
    private readonly tables: TableStore,
    private readonly sources: SourceLoader,
  ) {}

  /**
   * Throws for new ways around a gate, which no `force` overrides. It returns warnings for those that were there
   * before.
   */
  checkPaths(before: Definitions, after: Definitions): Promise<Problem[]> {
    return refuseUngatedPaths(this.sources, after, before);
  }

  /** Warns of each table that loses its last gate while it has a version that has not passed. */
  async warnOfLostCover(sql: Sql, before: Definitions, after: Definitions): Promise<Problem[]> {
    const stillCovered = coveredTables(after);
    const lost = [...coveredTables(before)].filter((table) => after.datasets.has(table) && !stillCovered.has(table));
    if (lost.length === 0) return [];
    const passed = await lastPassedVersions(sql, lost);
    const newest = await this.tables.newestNumbers(sql, lost, 'changed_version');
    return lost
      .filter((table) => (newest.get(table) ?? -1) > (passed.get(table)?.version ?? -1))
      .map((table) => ({
        code: 'no_longer_covered',
        message: `No gate covers ${shortName(table)} any more, so passed reads get its newest version, which has not passed. To avoid that, keep a rule that can fail.`,
        ...after.datasets.get(table)?.at,
      }));
  }

  /** Lists what the change would lose. Each loss stops the deploy, unless the deploy is forced. */
  async findLosses(sql: Sql, before: Revision, after: Definitions, renames: readonly Rename[]): Promise<Problem[]> {
    const losses: Problem[] = [];
    const newDatasets = [...after.datasets.values()].filter(({ table }) => !before.datasets.has(table));
    for (const dataset of before.datasets.values()) {
      const renamedTo = renames.find(({ from }) => from === dataset.table)?.to;
      if (after.datasets.get(renamedTo ?? dataset.table)?.kind === dataset.kind) continue;
      losses.push(...(await this.droppedRejections(sql, before, dataset)));
      if (renamedTo !== undefined || after.datasets.has(dataset.table)) continue;
      losses.push(...(await this.droppedErasures(sql, dataset, newDatasets)));
      if (dataset.kind !== 'streaming_table') continue;
      losses.push(...(await this.droppedFiles(sql, dataset, newDatasets)));
      losses.push(...(await this.droppedReplays(sql, dataset, newDatasets)));
    }

    for (const { subject, pipeline, gates } of findDroppedGates(before, after, renames)) {
      const hasRun = await hasAnyUpdate(sql, [pipeline, ...gates]);
      if (!hasRun) continue;
      const name = subject === pipeline ? `The ${subject}` : shortName(subject);
      const message =
        `${name} would no longer be behind ${listed(gates)}, and could get rows that were rejected. ` +
        `Have its task depend on the gate's, or give its pipeline behind: [${gates.join(', ')}].`;
      losses.push({ code: 'drops_gate', message, ...after.datasets.get(subject)?.at });
    }
    return losses;
  }

  /**
   * Gives a problem where a project is deployed for another target than last time. A project that has no target on
   * record counts as production, unless it was deployed for development.
   */
  async findOtherTarget(sql: Sql, before: Revision, { project, target, put }: Change): Promise<Problem[]> {
    const stored = before.stored.filter((each) => each.project === project);
    if (project === null || stored.length === 0) return [];
    const last = await targetOf(sql, project);
    const isForDevelopment = (definitions: Change['put']) =>
      definitions.some(({ body }) => 'development' in body && body.development);
    const isOther = last === undefined ? isForDevelopment(put) && !isForDevelopment(stored) : last !== target;
    if (!isOther) return [];

    const oldTarget = last === undefined ? 'for production' : `with the target ${last}`;
    const newTarget = target === undefined ? 'has no target' : `has the target ${target}`;
    const effect = isForDevelopment(put) ? ', and would turn off the schedule and alerts of its jobs' : '';
    const message = `${project} was deployed to this server ${oldTarget}. This deploy ${newTarget}${effect}. Name the target that you mean with --target, or give this one a server of its own.`;
    return [{ code: 'replaces_target', message }];
  }

  private async droppedRejections(sql: Sql, before: Definitions, dataset: Dataset): Promise<Problem[]> {
    if (!takesDeliveries(dataset) && dateDependenceOf(before, dataset) === 'none') return [];
    const matters = ({ state, rules }: Rejection) => {
      if (state === 'rejected') return true;
      // A new table rejects again what a waiver sent to quarantine, unless enough good rows can dilute it.
      return state === 'waived' && rules.length > 0 && dataset.expectations.some(canBeDiluted);
    };
    const rejections = await loadRejections(sql, dataset.table);
    const standing = rejections.filter(matters);
    if (standing.length === 0) return [];
    const name = shortName(dataset.table);
    const runs = [...new Set(standing.map(({ run_id }) => run_id))];
    const isOpen = standing.some(({ state }) => state === 'rejected');
    const wayOut = isOpen
      ? `First get ${name} to pass, by mending, retracting or waiving that input.`
      : `Keep ${name}.`;
    const message = `${name} has rejected input of the run ${listed(runs)}. Without ${name} as it is, that would be forgotten, and the rows could be published. ${wayOut}`;
    return [{ code: 'drops_rejection', message }];
  }

  /**
   * A new table that reads the same files starts from those that are there now, and so lacks the rows of any that are
   * gone.
   */
  private async droppedFiles(sql: Sql, dataset: Dataset, newDatasets: readonly Dataset[]): Promise<Problem[]> {
    const sourcesOf = ({ query }: Dataset) => query.inputs.flatMap((input) => fileSourceOf(input) ?? []);
    const readsSameFiles = (other: Dataset, mayShare: SourceComparison) =>
      sourcesOf(other).some((a) => sourcesOf(dataset).some((b) => mayShare(a, b)));
    const successor = await withRealPaths(this.sources, (mayShare) =>
      newDatasets.find((other) => readsSameFiles(other, mayShare)),
    );
    if (!successor) return [];

    const kept = new Set(await this.loadedPaths(sql, successor));
    for (const source of sourcesOf(dataset)) {
      // Files that can't be listed now count as gone.
      const listing = await this.sources.list(source).catch(() => []);
      for (const { path } of listing) kept.add(path);
    }
    const loaded = await this.loadedPaths(sql, dataset);
    const gone = loaded.filter((path) => !kept.has(path)).map((path) => ({ path }));
    if (gone.length === 0) return [];
    const message =
      `${shortName(successor.table)} would take the place of ${shortName(dataset.table)} without the rows of ${counted(gone.length, 'file')} ` +
      `that ${shortName(dataset.table)} loaded and that can no longer be found: ${someNames(gone)}. Put the files back. ${howToRename(dataset)}`;
    return [{ code: 'drops_loaded_files', message, ...successor.at }];
  }

  /** A new table that reads the same tables lacks the replays and corrections of the old one. */
  private async droppedReplays(sql: Sql, dataset: Dataset, newDatasets: readonly Dataset[]): Promise<Problem[]> {
    const sources = tablesRead(dataset).join();
    const successor = newDatasets.find((other) => other.kind === dataset.kind && tablesRead(other).join() === sources);
    if (!successor) return [];
    const problems: Problem[] = [];
    for (const [kind, done] of [
      ['replay', 'replayed into'],
      ['correct', 'corrected in'],
    ] as const) {
      const rows = (await rowsChangedBy(sql, kind, [dataset.table])).get(dataset.table);
      if (!rows) continue;
      const message = `${shortName(successor.table)} would take the place of ${shortName(dataset.table)} without the ${counted(rows, 'row')} ${done} that. ${howToRename(dataset)}`;
      problems.push({ code: 'drops_loaded_files', message, ...successor.at });
    }
    return problems;
  }

  /** Erased values stay out of the table that they were erased from, and not of a new one that reads the same input. */
  private async droppedErasures(sql: Sql, dataset: Dataset, newDatasets: readonly Dataset[]): Promise<Problem[]> {
    const inputs = dataset.query.inputs.map(inputName);
    const successor = newDatasets.find(({ query }) => query.inputs.some((input) => inputs.includes(inputName(input))));
    if (!successor || (await erasuresOf(sql, dataset.table)).length === 0) return [];
    const message = `${shortName(successor.table)} would take the place of ${shortName(dataset.table)}, and load again the rows that were erased from that. ${howToRename(dataset)}`;
    return [{ code: 'drops_erasure', message, ...successor.at }];
  }

  private async loadedPaths(sql: Sql, { table }: Dataset): Promise<string[]> {
    const newest = await this.tables.newest(sql, table);
    const loads = newest ? await loadsOf(sql, newest) : [];
    return [...new Set(loads.filter(({ retracted, isWhole }) => !retracted && !isWhole).map(({ path }) => path))];
  }
}
