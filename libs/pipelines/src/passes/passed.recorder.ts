import { Inject, Injectable } from '@nestjs/common';
import { type Clock, required, TidegateError } from '@tidegate/core';
import { Database } from '@tidegate/database';
import { standInReader } from '@tidegate/definitions';
import {
  agreementOn,
  coveredTables,
  gatesCovering,
  lastAgreedVersions,
  lastSuccessfulUpdates,
  type ReadPlan,
  restsOnBrokenGate,
  savePassedVersion,
  type SucceededUpdate,
} from '@tidegate/gates';
import { DefinitionStore, type Revision } from '@tidegate/revisions';
import { CLOCK } from '@tidegate/runtime';
import { INPUT_UNFIT } from '../fitness/fitness.advice.js';
import { FitnessChecker } from '../fitness/fitness.checker.js';

/** A table's version, and the passes that agree on it. */
interface Candidate {
  table: string;
  version: number;
  passes: SucceededUpdate[];
  /** Why the version can't be read all the same. Null where it can, or has yet to be checked. */
  unfit: string | null;
}

/**
 * Keeps the record of which versions have passed. A table moves on only when all its gates agree, and the version is fit
 * to be read behind them. Until then it stays where it was, so a bad night takes nothing away from its readers.
 * Any number of recorders can run at once.
 */
@Injectable()
export class PassedRecorder {
  /** Stands for the definitions and the passes that `catchUp` last went by. */
  private caughtUpWith: string | undefined;

  constructor(
    private readonly database: Database,
    private readonly definitions: DefinitionStore,
    private readonly fitness: FitnessChecker,
    @Inject(CLOCK) private readonly clock: Clock,
  ) {}

  /** Records what has passed of these tables. Call it after a gate that covers them has committed its pass. */
  async record(tables: Iterable<string>, signal: AbortSignal): Promise<void> {
    const revision = await this.definitions.current();
    const covered = [...tables];
    const gates = new Set(covered.flatMap((table) => gatesCovering(revision, table)));
    await this.recordAgreed(revision, covered, await lastSuccessfulUpdates(this.database, [...gates]), signal);
  }

  /** Records what a crash, a deploy or an upgrade has left unrecorded. Returns a text that changes with each pass and deploy. */
  async catchUp(signal: AbortSignal): Promise<string> {
    const revision = await this.definitions.current();
    const gates = [...revision.pipelines.values()].filter(({ isGate }) => isGate).map(({ name }) => name);
    const lastPasses = await lastSuccessfulUpdates(this.database, gates);
    const state = [revision.number, ...[...lastPasses.values()].map(({ id }) => id)].join();
    if (state !== this.caughtUpWith)
      await this.recordAgreed(revision, [...coveredTables(revision)], lastPasses, signal);
    this.caughtUpWith = state;
    return state;
  }

  private async recordAgreed(
    revision: Revision,
    tables: readonly string[],
    lastPasses: ReadonlyMap<string, SucceededUpdate>,
    signal: AbortSignal,
  ): Promise<void> {
    const recorded = await lastAgreedVersions(this.database, tables);
    const passedAgain: Candidate[] = [];
    const unchecked: Candidate[] = [];
    for (const table of tables) {
      const agreement = agreementOn(revision, table, lastPasses);
      const last = recorded.get(table);
      if (!agreement || agreement.version < (last?.version ?? 0) || restsOnBrokenGate(revision, last?.passes)) continue;
      const isRecorded = ({ id }: SucceededUpdate) => last?.passes.some(({ update }) => update === id);
      if (agreement.passes.every(isRecorded)) continue;
      const isKnownFit = agreement.version === last?.version && last.unfit === null;
      (isKnownFit ? passedAgain : unchecked).push({ table, ...agreement, unfit: null });
    }

    const agreed = [...passedAgain, ...(await this.withFitness(revision, unchecked, signal))];
    if (agreed.length === 0) return;
    const passed_at = this.clock.now();
    // One transaction, so that a query sees all tables of a pass, or none. They are sorted, so two recorders can't deadlock.
    await this.database.transaction(async (sql) => {
      for (const { table, version, passes, unfit } of agreed.toSorted((a, b) => a.table.localeCompare(b.table)))
        await savePassedVersion(sql, { table_name: table, version, passes: passes.map(noteOf), passed_at, unfit });
    });
  }

  /** Fills in `unfit`. Most nights every table is fit, so those with the same passes are first checked together. */
  private async withFitness(
    revision: Revision,
    candidates: readonly Candidate[],
    signal: AbortSignal,
  ): Promise<Candidate[]> {
    const passesOf = ({ passes }: Candidate) => passes.map(({ id }) => id).join();
    const checked: Candidate[] = [];
    for (const key of new Set(candidates.map(passesOf))) {
      const group = candidates.filter((candidate) => passesOf(candidate) === key);
      const areAllFit = (await this.whyUnfit(revision, group, signal)) === null;
      for (const candidate of group) {
        const unfit = areAllFit ? null : await this.whyUnfit(revision, [candidate], signal);
        checked.push({ ...candidate, unfit });
      }
    }
    return checked;
  }

  private async whyUnfit(revision: Revision, group: readonly Candidate[], signal: AbortSignal): Promise<string | null> {
    const { passes } = required(group[0], 'a table');
    const pass = required(passes[0], 'a pass');
    const gates = passes.flatMap(({ pipeline, outcome }) => [pipeline, ...outcome.under]);
    const inputs = new Map(group.map(({ table }) => [table, required(revision.datasets.get(table), table).at]));
    const reads = new Map(group.map(({ table, version }) => [table, { version, update: pass.id, coveredBy: pass }]));
    const plan: ReadPlan = { reads, passes, saw: new Map(), pins: new Map() };
    const reader = standInReader(revision, 'A passed read', gates, inputs);
    try {
      await this.fitness.requireFit({ revision, reader, plan, signal, hasNoOptOut: true });
      return null;
    } catch (error) {
      if (error instanceof TidegateError && error.code === INPUT_UNFIT) return error.reason;
      throw error;
    }
  }
}

function noteOf({ pipeline, id, runId, succeededAt }: SucceededUpdate) {
  return { gate: pipeline, update: id, run_id: runId, passed_at: succeededAt.toISOString() };
}
