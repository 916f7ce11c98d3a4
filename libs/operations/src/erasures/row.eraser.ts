import { Injectable } from '@nestjs/common';
import { shortName, TidegateError } from '@tidegate/core';
import { gatesBlindedByErasure, tablesWithSameSource, withAncestors } from '@tidegate/definitions';
import { type Actor, audit } from '@tidegate/events';
import { columnsOfRole, filesOf, hasOnlyGrown, NOTHING_REVISED, operationBy } from '@tidegate/lake';
import {
  type ErasedValues,
  hasErasedValue,
  insertErasure,
  judgedPartOf,
  newErasureId,
  originsOf,
  type PickedRows,
  pickEverywhere,
  quoted,
  readPicked,
  rejectedAmong,
  removeRows,
  SourceLoader,
  VersionBuilder,
  withRealPaths,
} from '@tidegate/pipelines';
import { DefinitionStore } from '@tidegate/revisions';
import { describeReloads, type DownstreamEffect, downstreamEffectsOf, requireForce } from '../downstream.effects.js';
import {
  type EraseOperation,
  type HashedEraseRequest,
  type OperationContext,
  requireReason,
} from '../operation.request.js';
import { type Prepared, type Subject, TableOperator } from '../table.operator.js';

/** What the first step of an erasure did or, in a dry run, would do. */
export interface EraseResult {
  /** The erasure's number. Null in a dry run. */
  id: number | null;
  table: string;
  column: string;
  /** How many different values are erased. */
  values: number;
  /** How many of them no row of the newest version has, in the table or its quarantine. */
  values_not_found: number;
  dry_run: boolean;
  /** The table's rows that have them. For AUTO CDC they are events. */
  rows: number;
  /** The open rows of its quarantine that have them. */
  quarantined: number;
  version: number | null;
  downstream: DownstreamEffect[];
  /** The tables that this one is built from. They keep their rows, unless those are erased there too. */
  upstream: string[];
  /** Other tables that read the same source. They keep their rows too. */
  same_source: string[];
  /** What the erasure loses besides those rows, or hides from a gate. It must be forced if there is any. */
  losses: string[];
}

/**
 * Takes the rows with some values out of a table's newest version, and puts the values' hashes on record, which keeps them
 * out of later batches. The tables downstream follow as they run, and upkeep then goes through the earlier versions.
 */
@Injectable()
export class RowEraser {
  constructor(
    private readonly definitions: DefinitionStore,
    private readonly sources: SourceLoader,
    private readonly builder: VersionBuilder,
    private readonly operator: TableOperator,
  ) {}

  erase({ table, request, actor }: EraseOperation, context: OperationContext): Promise<EraseResult> {
    const isDryRun = request.dry_run ?? false;

    return this.operator.operate({ kind: 'erase', table, isDryRun }, context, (subject) =>
      this.prepare(subject, request, actor),
    );
  }

  private async prepare(subject: Subject, request: HashedEraseRequest, actor: Actor): Promise<Prepared<EraseResult>> {
    const { dataset, previous, paths, tools } = subject;
    const { table, pipeline } = dataset;
    const { values } = request;
    const reason = request.dry_run ? undefined : requireReason(actor, 'An erasure');
    const where = hasErasedValue([values], columnsOfRole(previous, judgedPartOf(previous)));
    if (!where)
      throw new TidegateError(
        'changed_meanwhile',
        `${shortName(table)} has just lost that column, so nothing was erased.`,
      );
    const ruledOut = new Set(request.ruled_out);
    const [kept, quarantined] = await pickEverywhere(tools, previous, {
      where,
      mayMatch: ({ path }) => !ruledOut.has(path),
    });

    const definitions = await this.definitions.current();
    const downstream = await downstreamEffectsOf(tools, definitions, table, kept.ids);
    const sameSource = await withRealPaths(this.sources, (mayShare) =>
      tablesWithSameSource(definitions, table, mayShare),
    );
    const blinded = await withRealPaths(this.sources, (mayShare) =>
      gatesBlindedByErasure(definitions, table, mayShare),
    );
    const result: EraseResult = {
      id: null,
      table,
      column: values.column_name,
      values: values.hashes.length,
      values_not_found: values.hashes.length - (await countValues(subject, values, [kept, quarantined])),
      dry_run: request.dry_run ?? false,
      rows: kept.count,
      quarantined: quarantined.count,
      version: null,
      downstream,
      upstream: [...withAncestors(definitions, [table])].filter((each) => each !== table),
      same_source: sameSource.filter((each) => !downstream.some((effect) => effect.table === each)),
      losses: [...blinded, ...describeReloads(downstream)],
    };
    requireForce(result.losses, request);
    if (reason === undefined) return { result };

    await tools.lake.folder.prepare(table);
    const removal = await removeRows(tools, previous, [kept, quarantined], { paths });
    removal.removed.push(...(await filesOf(tools.database, previous, ['state'])));
    const addition = { ...previous, base: previous, files: [], quarantine: [], retracts: [], removal };
    const { content } = await this.builder.build(dataset, addition, { ...tools.options, paths });
    const mended_origins = await rejectedAmong(tools.database, await originsOf(tools, kept));
    const revised = {
      ...NOTHING_REVISED,
      erased: kept.count,
      erased_from_quarantine: quarantined.count,
      mended_origins,
    };
    const neverHadThem =
      removal.rows + quarantined.ids.rows === 0 && (await hasOnlyGrown(tools.database, table, 0, previous.version));
    const id = await newErasureId(tools.database);
    const counts = { rows: kept.count, quarantined: quarantined.count };
    return {
      result: { ...result, id },
      change: {
        content: { ...content, revised },
        operation: operationBy(actor, { kind: 'erase', erasure: id, rows: kept.count }),
        record: async (sql, version) => {
          await insertErasure(sql, id, {
            ...values,
            ...counts,
            table_name: table,
            version,
            clean_from: neverHadThem ? 0 : version,
            erased_by: actor.name,
            reason,
          });
          const details = {
            erasure: id,
            column: values.column_name,
            hashes: values.hashes,
            ...counts,
            version,
            forced: result.losses,
          };
          await audit(sql, actor, 'table.erase', table, details, [pipeline]);
        },
      },
    };
  }
}

/** How many different values the picked rows have in the erasure's column. */
async function countValues(
  { tools, previous }: Subject,
  { column_name, hashes }: ErasedValues,
  picks: readonly PickedRows[],
): Promise<number> {
  const found = new Set<unknown>();
  for (const picked of picks.filter(({ count }) => count > 0)) {
    const read = await readPicked(tools, previous, picked, `DISTINCT string(t.${quoted(column_name)})`);
    for (const [value] of (await tools.engine.query(read, hashes.length, tools.options)).rows) found.add(value);
  }
  return found.size;
}
