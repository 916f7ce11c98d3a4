import { Inject, Injectable } from '@nestjs/common';
import type { RowAccess } from '@tidegate/access';
import { suggest, TidegateError } from '@tidegate/core';
import { Database } from '@tidegate/database';
import type { Definitions } from '@tidegate/definitions';
import { type Engine, ENGINE, type Rows } from '@tidegate/engine';
import { TableStore, type TableSummary, type TableVersion } from '@tidegate/lake';
import { DefinitionStore } from '@tidegate/revisions';
import { type Expectation, parseConstraint, parseQuery, translateRule } from '@tidegate/sql';
import { TableFinder } from './table.finder.js';

const SHOWN_ROWS = 10;
/** The name of a constraint that is tried without one. */
const UNNAMED = 'on trial';

export interface TrialRequest {
  /** The name of a deployed rule, or of a new one. */
  name?: string;
  /** The constraint to try. The default is the constraint of the named rule. */
  constraint?: string;
  /** The tags that choose the tables. The default is the tags of the named rule. */
  tags?: string[];
  /**
   * The tables to try the rule on. The default is the tables that have the rule or take its tags or, if there are none,
   * all tables that have its columns.
   */
  tables?: string[];
}

/** What a constraint would reject in one table. */
export interface TableTrial {
  table: string;
  version: number;
  rows: number;
  /** The table's rows that break the constraint. */
  failed: number;
  /** The open rows of the table's quarantine. */
  quarantined: number;
  /** The open rows of the quarantine that break the constraint. */
  quarantined_failed: number;
  /** Some of the table's rows that break the constraint. */
  sample: Rows | null;
  /** Why the constraint can't be judged on this table. */
  error: string | null;
}

export interface Trial {
  constraint: string;
  tables: TableTrial[];
}

/** Counts what a rule would reject in the tables' newest versions. It writes nothing. */
@Injectable()
export class RuleTrial {
  constructor(
    private readonly database: Database,
    private readonly definitions: DefinitionStore,
    private readonly tables: TableStore,
    private readonly finder: TableFinder,
    @Inject(ENGINE) private readonly engine: Engine,
  ) {}

  async run(
    { name = UNNAMED, constraint, tags, tables }: TrialRequest,
    rows: RowAccess,
    signal: AbortSignal,
  ): Promise<Trial> {
    const definitions = await this.definitions.current();
    const text = constraint ?? deployedConstraint(definitions, name);
    const rule = ruleToTry(name, text);
    const wantedTags = tags ?? definitions.rules.get(name)?.tags ?? [];
    if (name === UNNAMED && !tables) requireSomeTagTaken(definitions, wantedTags);

    const written = await this.tables.list(this.database);
    const defaults = defaultTables(definitions, written, rule, wantedTags);
    const readable = defaults.filter((table) => rows.seesUnpassedRowsOf(table.name));
    // Where the caller may read none of the default tables, the refusal below names one.
    const names = tables ?? (readable.length > 0 ? readable : defaults).map((table) => table.name);
    if (names.length === 0) refuseWithoutTables(rule, written);

    const trials: TableTrial[] = [];
    for (const table of names) {
      const version = await this.finder.newest(table);
      rows.requireRightToUnpassed(version.table_name);
      trials.push(await this.tryOn(rule, version, signal, names.length === 1));
    }
    return { constraint: text, tables: trials };
  }

  /**
   * Tries the rule on one table. If it can't be judged there, the result says why, or the only table's trial throws.
   */
  private async tryOn(
    rule: Expectation,
    version: TableVersion,
    signal: AbortSignal,
    isOnlyTable: boolean,
  ): Promise<TableTrial> {
    const judge = async (sql: string, existing?: TableVersion) => {
      const read = await this.finder.read(parseQuery(sql), version, { signal });
      const stored = existing && (await this.tables.data(this.database, existing));
      const batch = {
        expectations: [rule],
        columns: version.columns,
        existing: stored,
        isComparedWithExisting: true,
        output: {},
      };
      return this.engine.runBatch({ ...read, ...batch }, { signal });
    };
    const subject = { table: version.table_name, version: version.version };
    try {
      const kept = await judge('SELECT * FROM t');
      const open = await judge("SELECT * FROM quarantine(t) WHERE _status = 'open'", version);
      // The last column of the offending rows lists the rules that each broke, and here there is only one rule.
      const rows = kept.offending.rows.slice(0, SHOWN_ROWS).map((row) => row.slice(0, -1));
      return {
        ...subject,
        rows: kept.rowsIn,
        failed: kept.violations[0] ?? 0,
        quarantined: open.rowsIn,
        quarantined_failed: open.violations[0] ?? 0,
        sample: rows.length > 0 ? { columns: kept.offending.columns.slice(0, -1), rows } : null,
        error: null,
      };
    } catch (error) {
      if (isOnlyTable || !(error instanceof TidegateError)) throw error;
      return {
        ...subject,
        rows: version.total_rows,
        failed: 0,
        quarantined: 0,
        quarantined_failed: 0,
        sample: null,
        error: error.reason,
      };
    }
  }
}

/** The constraint of a rule in the catalog or, failing that, of a dataset's own rule with this name. */
function deployedConstraint({ rules, datasets }: Definitions, name: string): string {
  const datasetRules = [...datasets.values()].flatMap(({ expectations }) => expectations);
  const known = [...rules.values(), ...datasetRules];
  const rule = known.find((each) => each.name === name);
  if (rule) return rule.text;
  const knownNames = known.map((each) => each.name);
  throw new TidegateError(
    'rule_not_found',
    `There is no rule "${name}", so give a constraint. ${suggest(name, knownNames)}`,
  );
}

function ruleToTry(name: string, constraint: string): Expectation {
  const rule: Expectation = {
    name,
    ...parseConstraint(constraint, name),
    action: 'fail',
    warnAbove: null,
    failAbove: null,
    at: { file: 'constraint', line: 1, column: 1 },
  };
  if (rule.test.kind === 'at_least') {
    throw new TidegateError(
      'invalid_request',
      "AT LEAST counts a run's new rows, so there is nothing in a table to try it on.",
    );
  }
  return rule;
}

/** Throws if tags are given and no dataset takes any of them. */
function requireSomeTagTaken({ datasets }: Definitions, tags: readonly string[]): void {
  const taken = [...datasets.values()].flatMap((dataset) => dataset.tags);
  const [first] = tags;
  if (first === undefined || tags.some((tag) => taken.includes(tag))) return;
  throw new TidegateError('unknown_tag', `No dataset takes the tag "${first}". ${suggest(first, taken)}`);
}

/** The tables that have the rule or take one of the tags or, if there are none, all tables that the rule fits. */
function defaultTables(
  { datasets }: Definitions,
  written: readonly TableSummary[],
  rule: Expectation,
  tags: readonly string[],
): TableSummary[] {
  const users = written.filter((table) => {
    const dataset = datasets.get(table.name);
    if (!dataset) return false;
    return (
      dataset.tags.some((tag) => tags.includes(tag)) || dataset.expectations.some(({ name }) => name === rule.name)
    );
  });
  if (users.length > 0) return users;
  return written.filter((table) => datasets.has(table.name) && fitsColumns(rule, table));
}

/** Whether the rule can be translated for a table's columns. Unsupported SQL fits no table, so that error is thrown. */
function fitsColumns(rule: Expectation, { columns }: TableSummary): boolean {
  try {
    translateRule(rule, { columns, open: false }, 'r');
    return true;
  } catch (error) {
    if (error instanceof TidegateError && error.code !== 'unsupported_sql') return false;
    throw error;
  }
}

/** Throws the most helpful error for a rule that has no table to be tried on. */
function refuseWithoutTables(rule: Expectation, written: readonly TableSummary[]): never {
  const allColumns = written.flatMap(({ columns }) => columns);
  const byName = new Map(allColumns.map((column) => [column.name.toLowerCase(), column]));
  // If the rule names a column that no table has, this throws an error that points at it.
  if (byName.size > 0) translateRule(rule, { columns: [...byName.values()], open: false }, 'r');
  throw new TidegateError(
    'table_not_found',
    'No table takes this rule, or has all its columns. Name a table that a run has written.',
  );
}
