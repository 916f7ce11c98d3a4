import { Injectable } from '@nestjs/common';
import { requireAsSeen, TidegateError } from '@tidegate/core';
import { whyEditIsUnseen } from '@tidegate/definitions';
import type { Read, Rows } from '@tidegate/engine';
import { type Actor, audit } from '@tidegate/events';
import { dataOfFiles, NOTHING_REVISED, type Operation, operationBy } from '@tidegate/lake';
import {
  asInput,
  type ChangeTools,
  originsOf,
  queryOver,
  readPicked,
  rejectedAmong,
  removeRows,
  SourceLoader,
  VersionBuilder,
  withRealPaths,
} from '@tidegate/pipelines';
import { DefinitionStore } from '@tidegate/revisions';
import { describeReloads, type DownstreamEffect, downstreamEffectsOf, requireForce } from '../downstream.effects.js';
import { KeyedOperator } from '../keyed.operator.js';
import {
  type CorrectOperation,
  type CorrectRequest,
  type OperationContext,
  requireReason,
} from '../operation.request.js';
import type { Prepared, Subject } from '../table.operator.js';
import { RowEdit } from './row.edit.js';

const SHOWN_ROWS = 10;

/** What a correction did or, in a dry run, would do. For AUTO CDC its rows are change events. */
export interface CorrectResult {
  table: string;
  pipeline: string;
  dry_run: boolean;
  /** The rows that the condition finds, apart from those that the edit would leave as they are. */
  selected: number;
  changed: number;
  deleted: number;
  version: number | null;
  rules: Operation['rules'];
  /** The first of the selected rows. */
  before: Rows;
  /** The first of the changed rows. Null where rows are deleted. */
  after: Rows | null;
  downstream: DownstreamEffect[];
  /** What the correction loses downstream. It must be forced if there is any. */
  losses: string[];
}

/** Changes or deletes rows of a streaming table. The changed rows are new ones, so that streams take out the old and read these. */
@Injectable()
export class RowCorrector {
  constructor(
    private readonly definitions: DefinitionStore,
    private readonly sources: SourceLoader,
    private readonly builder: VersionBuilder,
    private readonly operator: KeyedOperator,
  ) {}

  correct(operation: CorrectOperation, context: OperationContext): Promise<CorrectResult> {
    const { request, actor } = operation;
    const isDryRun = request.dry_run ?? false;
    const hasEdits = Object.keys(request.set ?? {}).length > 0;
    if (hasEdits === (request.delete ?? false))
      throw new TidegateError(
        'invalid_request',
        'A correction either sets columns or deletes rows. Give --set COLUMN=SQL, or --delete.',
      );
    if (!isDryRun) requireReason(actor, 'A correction');
    return this.operator.operate<CorrectResult>(
      operation,
      context,
      (subject) => this.prepare(subject, request, actor),
      withoutRows,
    );
  }

  private async prepare(subject: Subject, request: CorrectRequest, actor: Actor): Promise<Prepared<CorrectResult>> {
    const { dataset, previous, paths, tools } = subject;
    const { table, pipeline } = dataset;
    const definitions = await this.definitions.current();
    const unseen = await withRealPaths(this.sources, (mayShare) => whyEditIsUnseen(definitions, dataset, mayShare));
    if (unseen) throw new TidegateError('not_correctable', unseen);

    const edit = new RowEdit(subject, request);
    const picked = await edit.pick();
    requireAsSeen(request.if_selected, picked.count, `The number of such rows is now ${picked.count}`);
    const removal = await removeRows(tools, previous, [picked], { paths });
    const judged = request.delete ? undefined : await edit.write(picked, removal);
    const downstream = await downstreamEffectsOf(tools, definitions, table, picked.ids);
    const result: CorrectResult = {
      table,
      pipeline,
      dry_run: request.dry_run ?? false,
      selected: picked.count,
      changed: judged ? picked.count : 0,
      deleted: judged ? 0 : picked.count,
      version: null,
      rules: judged?.rules ?? [],
      before: await firstRows(tools, await readPicked(tools, previous, picked, 't.*')),
      after: judged
        ? await firstRows(tools, queryOver('SELECT * FROM t', { t: asInput(dataOfFiles(edit.columns, judged.files)) }))
        : null,
      downstream,
      losses: describeReloads(downstream),
    };
    if (picked.count === 0) return { result };
    requireForce(result.losses, request);

    const addition = { ...previous, base: previous, files: judged?.files ?? [], quarantine: [], retracts: [], removal };
    const { content } = await this.builder.build(dataset, addition, { ...tools.options, paths });
    if (request.dry_run) return { result };
    const mended_origins = await rejectedAmong(tools.database, await originsOf(tools, picked));
    const revised = { ...NOTHING_REVISED, taken_out: picked.count, corrected: result.changed, mended_origins };
    const texts = { where: request.where, set: request.set ?? {} };
    const { changed, deleted, rules, losses } = result;
    return {
      result,
      change: {
        content: { ...content, revised },
        operation: operationBy(actor, { kind: 'correct', ...texts, rows: picked.count, rules }),
        record: (sql, version) =>
          audit(sql, actor, 'table.correct', table, { changed, deleted, version, edit: texts, rules, forced: losses }, [
            pipeline,
          ]),
      },
    };
  }
}

function withoutRows({ before, after, ...rest }: CorrectResult): CorrectResult {
  return { ...rest, before: { ...before, rows: [] }, after: after && { ...after, rows: [] } };
}

async function firstRows({ engine, options }: ChangeTools, read: Read): Promise<Rows> {
  const { columns, rows } = await engine.query(read, SHOWN_ROWS, options);
  return { columns, rows };
}
