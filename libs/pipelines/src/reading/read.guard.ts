import { Injectable } from '@nestjs/common';
import { partsOfTableName, realTableOf } from '@tidegate/connectors';
import { listed, shortName, TidegateError } from '@tidegate/core';
import { Database } from '@tidegate/database';
import {
  BROKEN_DEFINITION,
  describeBroken,
  type Export,
  Findings,
  type GatedView,
  type Pipeline,
  type ReadingDataset,
  UNGATED_INPUT,
  UngatedInputs,
  viewsAhead,
} from '@tidegate/definitions';
import type { Reading } from '@tidegate/gates';
import type { Revision } from '@tidegate/revisions';
import { FitnessChecker } from '../fitness/fitness.checker.js';
import { withRealPaths } from './real.paths.js';
import { planWithoutRun } from './situation.loader.js';
import { SourceLoader } from './source.loader.js';

/** Throws where the stored definition of the pipeline, or of a gate that it is behind, can't be linked. */
export function refuseBroken({ pipelines }: Revision, reader: Pipeline): void {
  const gates = [...reader.behind].flatMap((gate) => pipelines.get(gate) ?? []);
  const problems: [name: string, problem: NonNullable<Pipeline['broken']>][] = [];
  for (const { name, broken } of [reader, ...gates]) {
    if (!broken) continue;
    // A name with a space, such as an export's, already says what kind of thing it names.
    const label = name.includes(' ') ? name : `pipeline ${name}`;
    problems.push([label, broken]);
  }
  if (problems.length > 0) throw new TidegateError(BROKEN_DEFINITION, describeBroken(problems));
}

/**
 * Makes the last checks of a planned read, which need more than the definitions and the passes. They look at what names
 * really lead to, and at what rows the tables really have.
 */
@Injectable()
export class ReadGuard {
  constructor(
    private readonly database: Database,
    private readonly sources: SourceLoader,
    private readonly fitness: FitnessChecker,
  ) {}

  /** Throws where an update would get rows that a gate has not passed. */
  async allow(reading: Reading): Promise<void> {
    const { revision, reader } = reading;
    await this.refuseUngated(revision, reader, reader.datasets);
    if (reader.exported) await this.refuseGatedTarget(reading, reader.exported);
    await this.refuseViewsAhead(reading);
    await this.fitness.requireFit(reading);
  }

  /** By table, the version that a view behind gates shows: that of their last passes, even if they were edited since. */
  async versionsFor(revision: Revision, gated: GatedView, signal: AbortSignal): Promise<Map<string, number>> {
    const { reader, view } = gated;
    refuseBroken(revision, reader);
    await this.refuseUngated(revision, reader, [{ table: view, query: gated }]);
    return this.lastPassedVersions(revision, reader, signal);
  }

  /** By table, the version that a reader outside any run gets: that of its gates' last passes, even if they were edited since. */
  async lastPassedVersions(revision: Revision, reader: Pipeline, signal: AbortSignal): Promise<Map<string, number>> {
    const plan = await planWithoutRun(this.database, revision, reader);
    await this.fitness.requireFit({ revision, reader, plan, signal });
    return new Map([...plan.reads].map(([table, { version }]) => [table, version]));
  }

  /** Throws where the reader bypasses a gate. A deploy checks this too, but a link can be made or moved at any time. */
  private async refuseUngated(revision: Revision, reader: Pipeline, datasets: readonly ReadingDataset[]) {
    const problems = await withRealPaths(this.sources, (mayShare) =>
      new UngatedInputs(revision, mayShare).of(reader, datasets),
    );
    const findings = new Findings();
    for (const problem of problems) findings.add('errors', problem);
    findings.throwIfAny();
  }

  /**
   * Throws where an export would write the same table as another export that is behind more gates. The definitions can't
   * tell that two URLs lead to one server, or which schema a search path picks.
   */
  private async refuseGatedTarget({ revision, reader, signal }: Reading, own: Export): Promise<void> {
    if (reader.unchecked.has(own.table)) return;
    const nameOf = ({ to }: Export) => partsOfTableName(to).at(-1);
    const resolve = (target: Export) => realTableOf(this.sources.link(target, revision), target.to, signal);
    for (const { name, exported, behind } of revision.pipelines.values()) {
      const gates = [...behind].filter((gate) => !reader.behind.has(gate));
      if (!exported || gates.length === 0 || nameOf(exported) !== nameOf(own)) continue;
      // A server that can't be reached is not the one that this export is about to reach.
      const otherTable = await resolve(exported).catch(() => undefined);
      const ownTable = await resolve(own);
      if (otherTable !== ownTable) continue;
      const message =
        `${own.connection}:${own.to} is the table of the ${name}, which is behind ${listed(gates)}, and this export is not. ` +
        `Write its connection and its "to" as that one does, which puts it behind the same gates.`;
      throw new TidegateError(UNGATED_INPUT, message);
    }
  }

  /**
   * Throws where the reader uses a view behind gates that it is not behind itself, at versions that those gates have
   * not passed.
   */
  private async refuseViewsAhead({ revision, reader, plan, signal }: Reading): Promise<void> {
    for (const gated of viewsAhead(revision, reader)) {
      const passed = await this.versionsFor(revision, gated, signal);
      const isUnpassed = (table: string) =>
        !reader.unchecked.has(table) && plan.reads.has(table) && plan.reads.get(table)?.version !== passed.get(table);
      const table = [...passed.keys()].find(isUnpassed);
      if (table === undefined) continue;
      const { gates } = gated;
      const message =
        `${reader.name} reads the view ${shortName(gated.view)}, and would get rows of ${shortName(table)} that ${listed(gates)} has not passed. ` +
        `Run it once that has passed, or give it behind: [${gates.join(', ')}], so that it reads the last pass.`;
      throw new TidegateError(UNGATED_INPUT, message, { gates });
    }
  }
}
