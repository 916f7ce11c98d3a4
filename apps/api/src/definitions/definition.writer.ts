import { Injectable } from '@nestjs/common';
import type { Identity } from '@tidegate/access';
import { type Problem, type Rename, required } from '@tidegate/core';
import { type Definition, type Definitions, Findings } from '@tidegate/definitions';
import { audit } from '@tidegate/events';
import { DeployGuard, SchemaProber } from '@tidegate/pipelines';
import { type Change, DefinitionStore, type Revision } from '@tidegate/revisions';
import { whyOutOfReach } from '@tidegate/sandbox';
import { ScheduleControl } from '@tidegate/schedules';
import { DeltaLogKeeper, TableRenamer } from '@tidegate/upkeep';
import type { Applied, ChangeQuery } from './definitions.schemas.js';

/** How long a dry run may take to read the sources' columns. */
const PROBE_MS = 300_000;

/** Changes definitions in a caller's name, and records each change in the audit log. */
@Injectable()
export class DefinitionWriter {
  constructor(
    private readonly store: DefinitionStore,
    private readonly prober: SchemaProber,
    private readonly guard: DeployGuard,
    private readonly renamer: TableRenamer,
    private readonly schedules: ScheduleControl,
    private readonly logs: DeltaLogKeeper,
  ) {}

  put(definition: Definition, how: ChangeQuery, caller: Identity, onLinked?: Change['onLinked']): Promise<Applied> {
    const change = { project: null, put: [definition], removes: () => false, onLinked };
    return this.apply(change, `${definition.kind}.put`, definition.name, how, caller);
  }

  async remove(kind: Definition['kind'], name: string, how: ChangeQuery, caller: Identity): Promise<Applied> {
    await this.store.get(kind, name);
    const removes = (each: Definition) => each.kind === kind && each.name === name;
    return this.apply({ project: null, put: [], removes }, `${kind}.delete`, name, how, caller);
  }

  /**
   * Makes a change, and refuses one that loses something unless it is forced. A dry run only warns of such losses. It also
   * reads the sources' columns, which a real deploy doesn't wait for.
   */
  apply(
    change: Change,
    action: string,
    subject: string,
    how: ChangeQuery & { any_target?: boolean },
    caller: Identity,
  ): Promise<Applied> {
    return this.renamer.untilRenamed(() => this.applyOnce(change, action, subject, how, caller));
  }

  private async applyOnce(
    change: Change,
    action: string,
    subject: string,
    { dry_run, force, any_target, reason }: ChangeQuery & { any_target?: boolean },
    caller: Identity,
  ): Promise<Applied> {
    const actor = { name: caller.name, reason };
    // The store's callback fills these in. `linked` gets the definitions before and after the change.
    const linked: { before?: Revision; after?: Definitions } = {};
    const losses: Problem[] = [];
    const warnings: Problem[] = [];
    const renames: Rename[] = [];
    const deployed = await this.store.apply({
      ...change,
      actor,
      dryRun: dry_run,
      onLinked: async (before, after, sql) => {
        await change.onLinked?.(before, after, sql);
        Object.assign(linked, { before, after });
        const renaming = await this.renamer.plan(sql, before, after);
        renames.push(...renaming.renames);
        warnings.push(...renaming.warnings, ...(await this.guard.checkPaths(before, after)));
        warnings.push(...(await this.schedules.warnOfLatePauses(sql, before, after)));
        warnings.push(...(await this.guard.warnOfLostCover(sql, before, after)));
        if (!any_target) losses.push(...(await this.guard.findOtherTarget(sql, before, change)));
        losses.push(...(await this.guard.findLosses(sql, before, after, renames)));
        if (!force && !dry_run) refuse(losses);
      },
      onMade: async (sql, { revision, added, changed, removed }) => {
        const before = required(linked.before, 'definitions');
        const after = required(linked.after, 'definitions');
        for (const rename of renames) await this.renamer.rename(sql, rename, { before, after, revision, actor });
        await this.schedules.adoptDeploy(sql, before, after, actor);

        const pipelines = [...added, ...changed, ...removed].flatMap((key) => /^pipeline (.+)/.exec(key)?.[1] ?? []);
        const changes = { revision, added, changed, removed };
        const forced = losses.map(({ code, message }) => ({ code, message }));
        const details = forced.length > 0 ? { ...changes, forced } : changes;
        await audit(sql, actor, action, subject, details, pipelines);
      },
    });
    const lossWarnings = force ? losses : losses.map(withWayToForce);
    deployed.warnings.push(...warnings, ...lossWarnings);
    const { before, after } = linked;
    if (!dry_run) {
      await this.renamer.tidyUp(renames);
      await this.logs.followDeploy();
    }
    if (!dry_run || !before || !after) return { ...deployed, renamed: renames, tables: [] };
    const pipelines = change.put.filter(({ kind }) => kind === 'pipeline').map((pipeline) => pipeline.name);
    const reach = { before, after, project: change.project };
    const probed = await this.prober.probe(before, after, pipelines, AbortSignal.timeout(PROBE_MS), {
      renames,
      whyOutOfReach: (input) => whyOutOfReach(reach, caller, input),
    });
    return { ...deployed, ...probed, renamed: renames, warnings: [...deployed.warnings, ...probed.warnings] };
  }
}

function withWayToForce(loss: Problem): Problem {
  return { ...loss, message: `${loss.message} If it is meant, deploy with --force.` };
}

function refuse(losses: readonly Problem[]): void {
  const findings = new Findings();
  for (const loss of losses) findings.add('errors', withWayToForce(loss));
  findings.throwIfAny();
}
