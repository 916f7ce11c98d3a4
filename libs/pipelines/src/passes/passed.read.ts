import { listed, shortName, TidegateError } from '@tidegate/core';
import type { Sql } from '@tidegate/database';
import { type Input, inputName, type TableInput } from '@tidegate/definitions';
import {
  coveredTables,
  gatesCovering,
  howToRun,
  isBuiltAroundGate,
  type PassedVersion,
  passedVersionAsOf,
  restsOnBrokenGate,
} from '@tidegate/gates';
import type { Revision } from '@tidegate/revisions';
import { INPUT_UNFIT } from '../fitness/fitness.advice.js';

/** A pass that a query went by. */
export interface UsedPass {
  gate: string;
  run_id: string;
  passed_at: string;
  age_seconds: number;
  tables: PassedTable[];
}

/** A version that a query read. */
interface PassedTable {
  table: string;
  version: number;
  /** It is greater than `version` where newer rows have not passed. */
  newest_version: number;
  /** Why a later pass doesn't count for this table, and how to mend that. Null unless there is such a pass. */
  unfit: string | null;
}

/** What a passed read says of itself. */
export interface PassedReport {
  passes: UsedPass[];
  /** The query's inputs that no gate covers. They were read as they are now. */
  uncovered: string[];
  /** The uncovered tables that are built from a gate's tables without being behind it, and so may have rejected rows. */
  ungated: string[];
}

/** The state of the tables at the one moment that a passed read goes by. */
export interface PassedMoment {
  revision: Revision;
  lastPassed: ReadonlyMap<string, PassedVersion>;
  lastAgreed: ReadonlyMap<string, PassedVersion>;
  /** By table, the newest version that is not a compaction. */
  lastChanged: ReadonlyMap<string, number>;
}

/** Chooses the passed versions for one query, and remembers which passes those came from. */
export class PassedRead {
  private readonly covered: ReadonlySet<string>;
  private readonly used = new Map<string, PassedVersion>();

  constructor(
    private readonly sql: Sql,
    private readonly moment: PassedMoment,
  ) {
    this.covered = coveredTables(moment.revision);
  }

  /** A table that no pipeline defines any more stays at its last passed version, since no gate will judge the later ones. */
  covers(input: Input): boolean {
    if (input.kind !== 'table') return false;
    const { revision, lastAgreed } = this.moment;
    const agreed = lastAgreed.get(input.table);
    if (agreed && !revision.datasets.has(input.table)) return true;
    return this.covered.has(input.table) || restsOnBrokenGate(revision, agreed?.passes);
  }

  /** The number of a covered table's last passed version, or of the passed one that the input's AS OF asks for. */
  async versionOf(input: TableInput, asOf: number | Date | undefined): Promise<number> {
    const last = this.moment.lastPassed.get(input.table);
    if (!last) throw this.notPassedYet(input);
    const passed = asOf === undefined ? last : await passedVersionAsOf(this.sql, last, asOf);
    if (!passed) {
      const asked =
        asOf instanceof Date ? `had passed by ${asOf.toISOString()}` : `with the number ${asOf ?? ''} has passed`;
      const message = `No version of ${shortName(input.table)} ${asked}. The last that has passed is version ${last.version}.`;
      throw new TidegateError('gate_not_passed', message, { at: input.at });
    }
    this.used.set(`${passed.table_name}@${passed.version}`, passed);
    return passed.version;
  }

  report(inputs: readonly Input[], now: Date): PassedReport {
    const passes = new Map<number, UsedPass>();
    for (const { table_name: table, version, passes: notes } of this.used.values()) {
      for (const { update, ...note } of notes) {
        const age_seconds = Math.max(Math.round((now.getTime() - Date.parse(note.passed_at)) / 1000), 0);
        const pass = passes.get(update) ?? { ...note, age_seconds, tables: [] };
        const newest_version = this.moment.lastChanged.get(table) ?? version;
        pass.tables.push({ table, version, newest_version, unfit: this.moment.lastAgreed.get(table)?.unfit ?? null });
        passes.set(update, pass);
      }
    }
    const uncovered = [...new Set(inputs.filter((input) => !this.covers(input)).map(inputName))];
    const ungated = uncovered.filter((name) => isBuiltAroundGate(this.moment.revision, name));
    return { passes: [...passes.values()], uncovered, ungated };
  }

  private notPassedYet({ table, at }: TableInput): TidegateError {
    const { revision, lastAgreed } = this.moment;
    const unfit = lastAgreed.get(table)?.unfit;
    if (unfit) return new TidegateError(INPUT_UNFIT, unfit, { at });
    const gates = gatesCovering(revision, table);
    const message = `No version of ${shortName(table)} has passed ${listed(gates)} yet. ${howToRun(revision, gates)}`;
    return new TidegateError('gate_not_passed', message, { at, gates });
  }
}
