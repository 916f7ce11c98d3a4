import { Inject, Injectable } from '@nestjs/common';
import { requireAsSeen, shortName, TidegateError } from '@tidegate/core';
import { Database } from '@tidegate/database';
import { type Dataset, QUARANTINE_COLUMNS } from '@tidegate/definitions';
import { ENGINE, type Engine, type Rows, SAMPLE_ROWS } from '@tidegate/engine';
import { type Actor, audit } from '@tidegate/events';
import { Lake, type Operation, stageFiles } from '@tidegate/lake';
import { erasuresOf, hasErasedValue, judgedPartOf, traceWith, VersionBuilder } from '@tidegate/pipelines';
import { filtered, requireRule, TableFinder } from '@tidegate/queries';
import { DefinitionStore } from '@tidegate/revisions';
import type { Rule } from '@tidegate/rules';
import { findColumn, judgesEachRowAlone } from '@tidegate/sql';
import { rulesOnEdits } from './edit.rules.js';
import { editedColumns, refuseErasedValues } from './edited.columns.js';
import { KeyedOperator } from './keyed.operator.js';
import { type CloseOperation, type CloseRequest, type OperationContext, requireReason } from './operation.request.js';
import type { Prepared, Subject } from './table.operator.js';

type Kind = CloseOperation['kind'];

/** What a replay or a discard did or, in a dry run, would do. */
export interface CloseResult {
  table: string;
  pipeline: string;
  dry_run: boolean;
  /** The open rows that the filter found. Each is now replayed, discarded or still open. */
  selected: number;
  replayed: number;
  discarded: number;
  still_open: number;
  /** The version that the operation made, if it made one. */
  version: number | null;
  rules: Operation['rules'];
  /** Up to 100 of the rows that are still open, as edited, with the rules that they break now. */
  failing_rows: Rows | null;
}

/** Replays and discards quarantined rows. Either makes one version, which adds the rows and lists their ids as closed. */
@Injectable()
export class QuarantineCloser {
  constructor(
    private readonly database: Database,
    private readonly definitions: DefinitionStore,

    private readonly finder: TableFinder,
    private readonly lake: Lake,
    @Inject(ENGINE) private readonly engine: Engine,
    private readonly builder: VersionBuilder,
    private readonly operator: KeyedOperator,
  ) {}

  close(operation: CloseOperation, context: OperationContext): Promise<CloseResult> {
    const { kind, request, actor } = operation;
    if (kind === 'discard' && !request.dry_run) requireReason(actor, 'A discard');
    return this.operator.operate<CloseResult>(
      operation,
      context,
      (subject) => this.prepare(kind, subject, request, actor, context.signal),
      (result) => ({ ...result, failing_rows: null }),
    );
  }

  /** Refuses to edit rows of a table that is behind a gate, unless a later gate will check the edited values. */
  private async refuseUncheckedEdit({ table, pipeline }: Dataset, { set = {} }: CloseRequest): Promise<void> {
    const { pipelines } = await this.definitions.current();
    const [gate] = pipelines.get(pipeline)?.deciding ?? [];
    const isCheckedLater = [...pipelines.values()].some(({ name, covers }) => name !== pipeline && covers.has(table));
    if (!gate || isCheckedLater || Object.keys(set).length === 0) return;
    const message = `${shortName(table)} is behind ${gate}, which would never see the edited values. Mend the rows before the gate, or replay them as they are.`;
    throw new TidegateError('not_replayable', message);
  }

  private async prepare(
    kind: Kind,
    subject: Subject,
    request: CloseRequest,
    actor: Actor,
    signal: AbortSignal,
  ): Promise<Prepared<CloseResult>> {
    const { dataset, previous, paths } = subject;
    await this.refuseUncheckedEdit(dataset, request);
    const { result, files, parameters } = await this.judge(kind, subject, request, signal);
    const rows = result.replayed + result.discarded;
    requireAsSeen(request.if_selected, result.selected, `The number of such open rows is now ${result.selected}`);
    if (result.selected === 0) requireRule(dataset, request);
    if (request.dry_run === true || rows === 0) return { result };

    const addition = { ...previous, base: previous, files, quarantine: [], retracts: [] };
    const { content } = await this.builder.build(dataset, addition, { signal, paths, parameters });
    const edit = { where: request.where ?? null, set: request.set ?? {} };
    const { rules } = result;
    const closed_path = this.lake.folder.relativePath(dataset.table, paths.closed);
    const closedIds = { path: paths.closed, role: 'closed', rows } as const;
    content.added.push(...(await stageFiles(this.lake.folder, dataset.table, [closedIds])));
    return {
      result,
      change: {
        content,
        operation: { kind, by: actor.name, reason: actor.reason ?? null, ...edit, rows, closed_path, rules },
        record: (sql, version) => {
          const details = { rows, version, rule: request.rule ?? null, edit, rules };
          return audit(sql, actor, `quarantine.${kind}`, dataset.table, details, [dataset.pipeline]);
        },
      },
    };
  }

  /**
   * Selects the open rows and, for a replay, edits and judges them. Unless this is a dry run, it writes their files.
   */
  private async judge(kind: Kind, { dataset, previous, paths }: Subject, request: CloseRequest, signal: AbortSignal) {
    // The quarantine of an AUTO CDC table has change events, which are replayed into the table's stored events.
    const columns = previous.change_columns ?? previous.columns;
    const target = previous.change_columns ? paths.changes : paths.data;
    const isReplay = kind === 'replay';
    // A replayed row keeps its origin and its parent, and is otherwise a new row.
    const trace = traceWith('t', { id: 'NULL', replaces: 'NULL' });
    const sql = `SELECT _row_id, ${trace} FROM quarantine(t) t {where} ORDER BY _quarantined_at, _row_id`;
    const { parsed, select, values } = filtered(sql, { ...request, status: 'open' });
    const quarantined = columns.filter(({ name }) => !findColumn(QUARANTINE_COLUMNS, name));
    if (isReplay) select.items.unshift(...editedColumns(quarantined, request.set ?? {}));
    const rules = isReplay ? rulesOnEdits(dataset).flatMap(forReplay) : [];
    const output = { data: isReplay ? target : undefined, keptIds: paths.closed };
    const needsStoredRows = !rules.every(judgesEachRowAlone);

    const batch = {
      ...(await this.finder.read(parsed, previous, { values, traced: true, signal })),
      expectations: rules,
      columns,
      existing: needsStoredRows
        ? await this.lake.tables.data(this.database, previous, judgedPartOf(previous))
        : undefined,
      output: request.dry_run ? {} : output,
      isComparedWithExisting: true,
      isErased: isReplay ? hasErasedValue(await erasuresOf(this.database, dataset.table), columns) : undefined,
      streaming: true,
    };
    const { rowsIn, rowsDropped, rowsErased, violations, offending, data } = await this.engine.runBatch(batch, {
      signal,
    });
    refuseErasedValues(dataset.table, rowsErased, 'not_replayable');
    const result: CloseResult = {
      table: dataset.table,
      pipeline: dataset.pipeline,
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
    return { result, files: data, parameters: batch.parameters };
  }
}

/**
 * A rule as a replay applies it, as a list of one or none. A row that breaks a drop or fail rule stays open. The rows of
 * a replay are not a typical batch, so thresholds don't apply, and nor do rules on the whole batch, unless they drop.
 */
function forReplay(rule: Rule): Rule[] {
  const { test, action } = rule;
  if (test.kind === 'at_least' || (test.kind === 'batch' && action !== 'drop')) return [];
  if (action === 'warn') return [{ ...rule, failAbove: null }];
  // The threshold is there only to make the engine return a sample of the rows that break the rule.
  return [{ ...rule, action: 'drop', failAbove: { amount: 0, unit: 'rows' } }];
}
