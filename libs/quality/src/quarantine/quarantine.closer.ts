import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { type ErrorReporter, shortName, suggest, TidegateError } from '@tidegate/core';
import type { Database, Sql } from '@tidegate/database';
import { type DefinitionStore, type Flow, QUARANTINE_COLUMNS, type Rule } from '@tidegate/definitions';
import { type Engine, type Rows, SAMPLE_ROWS } from '@tidegate/engine';
import { type Actor, audit } from '@tidegate/events';
import { type BatchPaths, draftVersion, flush, type Operation, removeFiles, type TableVersion } from '@tidegate/lake';
import type { Lake } from '@tidegate/pipelines';
import { type Column, findColumn, findRepeated, parseExpression, type SelectItem } from '@tidegate/sql';
import type { TableFinder } from '../table.finder.js';
import { filtered, type RowFilter } from './quarantine.query.js';

const WAIT_MS = 60_000;
const PAUSE_MS = 100;

export interface CloseRequest extends Omit<RowFilter, 'status'> {
  /** For a replay: by column, an expression over the quarantined row that replaces its value. */
  set?: Record<string, string>;
  dry_run?: boolean;
}

export interface CloseResult {
  table: string;
  pipeline: string;
  dry_run: boolean;
  /** The open rows that the filter found. Each is now replayed, discarded or still open. */
  selected: number;
  replayed: number;
  discarded: number;
  still_open: number;
  /** The version that it made, if it made one. */
  version: number | null;
  rules: Operation['rules'];
  /** Up to 100 of the rows that are still open, as edited, with the rules that they break now. */
  failing_rows: Rows | null;
}

/**
 * Replays and discards quarantined rows. Either makes one version, which adds the rows and lists their ids as closed. It
 * is committed only on top of the version that it read, and between two updates, so no row is closed twice.
 */
export class QuarantineCloser {
  constructor(
    private readonly database: Database,
    private readonly definitions: DefinitionStore,
    private readonly finder: TableFinder,
    private readonly lake: Lake,
    private readonly engine: Engine,
    private readonly report: ErrorReporter,
  ) {}

  async close(
    kind: Operation['kind'],
    table: string,
    request: CloseRequest,
    actor: Actor,
    signal: AbortSignal,
  ): Promise<CloseResult> {
    if (kind === 'discard' && !request.dry_run && !actor.reason?.trim()) {
      throw new TidegateError('invalid_request', 'A discard needs a reason, which goes on record. Add one.');
    }
    for (const deadline = Date.now() + WAIT_MS; ;) {
      const previous = await this.finder.newest(table);
      const flow = await this.flowOf(previous.table_name);
      const isFree = request.dry_run === true || !(await isUpdating(this.database, flow.pipeline));
      const result = isFree && (await this.attempt(kind, flow, previous, request, actor, signal));
      if (result) return result;
      if (Date.now() > deadline) {
        const message = `${flow.pipeline} is being updated, so nothing was changed. Try again when its run has ended, or pause it.`;
        throw new TidegateError('pipeline_busy', message);
      }
      await setTimeout(PAUSE_MS, undefined, { signal });
    }
  }

  private async flowOf(table: string): Promise<Flow> {
    const flow = (await this.definitions.current()).flows.get(table);
    if (flow?.kind === 'streaming_table') return flow;
    const why = flow
      ? 'is a materialized view, whose next refresh would undo that. Mend its input or its rules, and run it again.'
      : 'is no longer defined by any pipeline.';
    throw new TidegateError('not_replayable', `The rows of ${shortName(table)} can't be closed: it ${why}`);
  }

  /** Undefined where the table has moved on meanwhile. */
  private async attempt(
    kind: Operation['kind'],
    flow: Flow,
    previous: TableVersion,
    request: CloseRequest,
    actor: Actor,
    signal: AbortSignal,
  ): Promise<CloseResult | undefined> {
    const { table, pipeline } = flow;
    const { folder, publisher } = this.lake;
    const paths = folder.batchPaths(table, randomUUID());
    const { result, files } = await this.judge(kind, flow, previous, request, paths, signal).catch(
      async (error: unknown) => {
        await removeFiles(Object.values(paths));
        throw error;
      },
    );
    const rows = result.replayed + result.discarded;
    if (request.dry_run === true || rows === 0) return result;

    for (const path of [paths.closed, ...files.map((file) => file.path)]) await flush(path);
    const edit = { where: request.where ?? null, set: request.set ?? {} };
    const closed_path = folder.relativePath(table, paths.closed);
    const draft = draftVersion(previous, {
      ...previous,
      kind: 'append',
      files: folder.inTable(table, files),
      quarantine_files: [],
      full_refresh: false,
      attempt_id: null,
      operation: {
        kind,
        by: actor.name,
        reason: actor.reason ?? null,
        ...edit,
        rows,
        closed_path,
        rules: result.rules,
      },
    });
    const isCommitted = await this.database.transaction(async (sql) => {
      await sql.lock(`pipeline ${pipeline}`);
      const newest = await this.lake.tables.newestNumbers(sql, [table]);
      if (newest.get(table) !== previous.version || (await isUpdating(sql, pipeline))) return false;
      await this.lake.tables.add(sql, draft);
      const details = { rows, version: draft.version, rule: request.rule ?? null, edit };
      await audit(sql, actor, `quarantine.${kind}`, table, details, [pipeline]);
      return true;
    });
    if (!isCommitted) return removeFiles(Object.values(paths)).then(() => undefined);
    await publisher.publish(table).catch((error: unknown) => this.report(`writing the Delta log of ${table}`, error));
    return { ...result, version: draft.version };
  }

  private async judge(
    kind: Operation['kind'],
    flow: Flow,
    previous: TableVersion,
    request: CloseRequest,
    paths: BatchPaths,
    signal: AbortSignal,
  ) {
    const isReplay = kind === 'replay';
    const sql = 'SELECT _row_id FROM quarantine(t) {where} ORDER BY _quarantined_at, _row_id';
    const { parsed, select, values } = filtered(sql, { ...request, status: 'open' });
    if (isReplay) select.items.unshift(...edited(previous.columns, request.set ?? {}));
    const rules = isReplay ? flow.expectations.flatMap(forReplay) : [];
    const batch = {
      ...(await this.finder.read(parsed, previous, values)),
      expectations: rules,
      columns: previous.columns,
      existing: await this.lake.tables.data(this.database, previous, { quarantine: false }),
      output: request.dry_run ? {} : { data: isReplay ? paths.data : undefined, keptIds: paths.closed },
      streaming: true,
      waivers: [],
      runId: '',
    };
    const { rowsIn, rowsDropped, violations, offending, data } = await this.engine.runBatch(batch, { signal });
    const result: CloseResult = {
      table: flow.table,
      pipeline: flow.pipeline,
      dry_run: request.dry_run ?? false,
      selected: rowsIn,
      replayed: isReplay ? rowsIn - rowsDropped : 0,
      discarded: isReplay ? 0 : rowsIn,
      still_open: rowsDropped,
      version: null,
      rules: rules.map(({ name, text, version }, index) => {
        const failed = violations[index] ?? 0;
        return { name, condition: text, version, passed: rowsIn - failed, failed };
      }),
      failing_rows: offending.rows.length > 0 ? { ...offending, rows: offending.rows.slice(0, SAMPLE_ROWS) } : null,
    };
    return { result, files: data };
  }
}

function isUpdating(sql: Sql, pipeline: string): Promise<boolean> {
  return sql.won("SELECT FROM attempts WHERE pipeline = $1 AND state = 'RUNNING'", [pipeline]);
}

/**
 * A row that breaks a drop or fail rule stays open. The rows of a replay are no sample of anything, so thresholds don't
 * apply, and nor do rules on the whole batch, unless they drop.
 */
function forReplay(rule: Rule): Rule[] {
  const { test, action } = rule;
  if (test.kind === 'at_least' || (test.kind === 'batch' && action !== 'drop')) return [];
  // A threshold makes the engine take a sample.
  const failAbove = action === 'warn' ? null : { amount: 0, unit: 'rows' as const };
  return [{ ...rule, action: action === 'warn' ? 'warn' : 'drop', failAbove }];
}

function edited(all: readonly Column[], set: Readonly<Record<string, string>>): SelectItem[] {
  const columns = all.filter(({ name }) => !findColumn(QUARANTINE_COLUMNS, name));
  const edits = Object.entries(set).map(([name, text]) => ({ name, expression: parseExpression(text, `set ${name}`) }));
  const unknown = edits.find(({ name }) => !findColumn(columns, name));
  if (unknown) {
    const hint = suggest(
      unknown.name,
      columns.map(({ name }) => name),
    );
    throw new TidegateError('unknown_column', `The table has no column "${unknown.name}" to set. ${hint}`);
  }
  const repeated = findRepeated(edits);
  if (repeated) throw new TidegateError('invalid_request', `"${repeated.name}" is set twice. Remove one.`);
  return columns.map(({ name, type }): SelectItem => {
    const own = { kind: 'column' as const, parts: [name], at: { file: 'set', line: 1, column: 1 } };
    const operand = findColumn(edits, name)?.expression ?? own;
    return {
      kind: 'expression',
      expression: { kind: 'cast', operand, to: type, orNull: false, at: operand.at },
      alias: name,
    };
  });
}
