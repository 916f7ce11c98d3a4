import { Injectable } from '@nestjs/common';
import { counted, requireAsSeen, shortName, TidegateError } from '@tidegate/core';
import { type Actor, audit } from '@tidegate/events';
import {
  filesOf,
  isInEffect,
  netChange,
  NOTHING_REVISED,
  operationBy,
  rowsIn,
  rowsPurgedFrom,
  type StagedFile,
  type TableVersion,
  unchangedContent,
  versionExpired,
  versionsSinceRebuild,
} from '@tidegate/lake';
import {
  idsOnlyIn,
  markRetracted,
  removeRows,
  saveCheckpoint,
  SourceLoader,
  VersionBuilder,
} from '@tidegate/pipelines';
import { DefinitionStore } from '@tidegate/revisions';
import { describeReloads, type DownstreamEffect, downstreamEffectsOf, requireForce } from '../downstream.effects.js';
import {
  type OperationContext,
  requireReason,
  type RewindOperation,
  type RewindRequest,
} from '../operation.request.js';
import { type Prepared, type Subject, TableOperator } from '../table.operator.js';
import { layOver, RESTORED_ROLES } from './restored.files.js';
import { rowsThatStayOut } from './standing.removals.js';
import { placeInStreams } from './stream.places.js';

/** What a rewind did or, in a dry run, would do. */
export interface RewindResult {
  table: string;
  pipeline: string;
  dry_run: boolean;
  /** The newest version before the rewind. */
  from_version: number;
  to_version: number;
  /** The version that the rewind made. */
  version: number | null;
  rows_before: number;
  rows: number;
  /** The source files that the table forgets, and that its next run loads again if they are there. */
  files_to_load: number;
  /** The rows of `to_version` that stay out, since their files were retracted or have changed. */
  retracted: { path: string; rows: number }[];
  /** The rows of `to_version` that stay out because they were erased. */
  erased: number;
  downstream: DownstreamEffect[];
  /** What the rewind undoes or loses for good. It must be forced if there is any. */
  losses: string[];
}

/** Gives a table, as a new version, the rows, the quarantine and the place in its streams of an earlier one. */
@Injectable()
export class TableRewinder {
  constructor(
    private readonly definitions: DefinitionStore,
    private readonly sources: SourceLoader,
    private readonly builder: VersionBuilder,
    private readonly operator: TableOperator,
  ) {}

  rewind({ table, request, actor }: RewindOperation, context: OperationContext): Promise<RewindResult> {
    const isDryRun = request.dry_run ?? false;
    if (!isDryRun) requireReason(actor, 'A rewind');
    return this.operator.operate({ kind: 'rewind', table, isDryRun }, context, (subject) =>
      this.prepare(subject, request, actor),
    );
  }

  private async prepare(subject: Subject, request: RewindRequest, actor: Actor): Promise<Prepared<RewindResult>> {
    const { dataset, previous, paths, tools } = subject;
    const { table, pipeline } = dataset;
    const definitions = await this.definitions.current();
    requireAsSeen(request.if_version, previous.version, `The table is now at version ${previous.version}`);
    const target = await findTarget(subject, request);
    const place = await placeInStreams(subject, target, this.sources);
    const { retracts, retractedLoads, erased } = await rowsThatStayOut(subject, definitions, target);

    // What stays out is taken out of the target as it would be of any version. The result is then laid over the newest.
    const removal = await removeRows(tools, target, erased, { paths, without: retracts });
    const addition = { ...target, base: target, files: [], quarantine: [], retracts, removal };
    const nothingStaysOut = retracts.length === 0 && removal.removed.length === 0;
    await tools.lake.folder.prepare(table);
    const restored = nothingStaysOut
      ? unchangedContent(target)
      : (await this.builder.build(dataset, addition, { ...tools.options, paths })).content;
    const retracted = restored.retracted.filter(({ rows, quarantined }) => rows + quarantined > 0);

    const change = await netChange(tools.database, tools.lake.tables, target.version, previous);
    const downstream = await downstreamEffectsOf(
      tools,
      definitions,
      table,
      await idsOnlyIn(tools, await change.added()),
    );
    const isData = ({ role }: Pick<StagedFile, 'role'>) => role === 'data';
    const targetRows = rowsIn(await filesOf(tools.database, target, ['data']));
    const result: RewindResult = {
      table,
      pipeline,
      dry_run: request.dry_run ?? false,
      from_version: previous.version,
      to_version: target.version,
      version: null,
      rows_before: previous.total_rows,
      rows: targetRows + rowsIn(restored.added.filter(isData)) - rowsIn(restored.removed.filter(isData)),
      files_to_load: place.filesToLoad,
      retracted: retracted.map(({ path, rows }) => ({ path, rows })),
      erased: removal.rows,
      downstream,
      losses: [...(await editsUndone(subject, target, downstream)), ...place.losses, ...describeReloads(downstream)],
    };
    requireForce(result.losses, request);
    if (request.dry_run) return { result };

    const content = await layOver(subject, target, restored);
    // An erasure may have taken rows out of the target's own files, which its counts still have.
    const purged = await rowsPurgedFrom(tools.database, target);
    const revised = {
      ...NOTHING_REVISED,
      erased: removal.rows + purged.kept,
      erased_from_quarantine: removal.quarantined + purged.quarantined,
    };
    return {
      result,
      change: {
        content: { ...content, comment: previous.comment, retracted, revised },
        rewindsTo: { ...target, built_from: place.checkpoint.reads },
        operation: operationBy(actor, { kind: 'rewind', to_version: target.version, rows: result.rows }),
        record: async (sql, version) => {
          await saveCheckpoint(sql, table, version, place.checkpoint);
          await markRetracted(sql, table, retractedLoads);
          const details = { to_version: target.version, version, rows: result.rows, forced: result.losses };
          await audit(sql, actor, 'table.rewind', table, details, [pipeline]);
        },
      },
    };
  }
}

async function findTarget({ previous, tools }: Subject, { version, as_of }: RewindRequest): Promise<TableVersion> {
  const wanted = as_of === undefined ? version : new Date(as_of);
  if (wanted === undefined || (version !== undefined && as_of !== undefined))
    throw new TidegateError('invalid_request', 'A rewind goes to a version, or to a time. Give one of them.');
  const target = await tools.lake.tables.asOf(tools.database, previous, wanted);
  if (target.version === previous.version) {
    const message = `Version ${target.version} is the newest of ${shortName(target.table_name)}, so there is nothing to rewind. Name an earlier one.`;
    throw new TidegateError('not_rewindable', message);
  }
  const files = await filesOf(tools.database, target, RESTORED_ROLES);
  if (target.expired || files.some(({ deleted }) => deleted)) throw versionExpired(target);
  return target;
}

/** Sentences on the replays and corrections that a rewind undoes, in its table and downstream. */
async function editsUndone(
  { previous, tools }: Subject,
  target: TableVersion,
  downstream: readonly DownstreamEffect[],
): Promise<string[]> {
  const sentences: string[] = [];
  for (const { version, operation } of await versionsSinceRebuild(tools.database, previous)) {
    if (isInEffect(target, version) || (operation?.kind !== 'replay' && operation?.kind !== 'correct')) continue;
    const what = operation.kind === 'replay' ? 'replay' : 'correction';
    sentences.push(
      `It would undo the ${what} of ${counted(operation.rows, 'row')} in version ${version}, by ${operation.by}.`,
    );
  }
  for (const { table, edited_rows } of downstream.filter((effect) => effect.edited_rows > 0))
    sentences.push(
      `${shortName(table)} would lose ${counted(edited_rows, 'row')} that someone replayed or corrected there.`,
    );
  return sentences;
}
