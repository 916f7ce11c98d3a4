import { counted, shortName } from '@tidegate/core';
import type { Dataset, TableInput } from '@tidegate/definitions';
import { netChange, type TableData, type TableVersion } from '@tidegate/lake';
import { mayHaveUnpassedRows, rowsStillThere } from '../fitness/passed.rows.js';
import type { Origin } from '../writing/version.builder.js';
import type { PlanningTools } from './batch.plan.js';
import { needsFullRefresh } from './checkpoint.policy.js';
import { compareById, type SourceRevision } from './revised.rows.js';

/** The rows that a stream takes from a source table in one batch. */
export interface StreamRows {
  data: TableData;
  /** The origins that have been retracted from the source since the stream last read it. */
  retracts: Origin[];
  /** Set where single rows have left the source. */
  revision?: SourceRevision;
}

/**
 * Works out what a stream takes from a table that it last read at the version `after`, and now reads at `version`: the
 * rows that were added in between, and those that left. Versions in which AUTO CDC changed rows are skipped, which linking allows only with
 * `skipChangeCommits`. It throws where the table was built afresh in between.
 */
export async function rowsSince(
  reader: Dataset,
  input: TableInput,
  { after, version }: { after: number; version: TableVersion },
  tools: PlanningTools,
): Promise<StreamRows> {
  const { database, lake, context, notes } = tools;
  const name = shortName(input.table);
  const change = await netChange(database, lake.tables, after, version);
  if (change.kind === 'rebuilt')
    throw needsFullRefresh(reader, `${name} has been rewritten since this stream last read it.`);

  const retracts = change.retracted.map(({ origin, path }) => ({ origin, path }));
  if (change.kind === 'revised' && !canChangeRows(input, version)) {
    if ((await lake.tables.version(database, input.table, after)).expired)
      throw needsFullRefresh(
        reader,
        `Rows of ${name} have changed, and the version that this stream last read has expired.`,
      );
    const { added, revision } = await compareById({ engine: tools.loader.engine, options: tools.options }, change);
    return { data: added, retracts, revision };
  }
  if (change.versions.some(({ operation }) => (operation?.to_version ?? after) < after))
    throw needsFullRefresh(reader, `${name} was rewound, which a stream that skips its changes can't follow.`);

  const added = await change.appended();
  if (change.kind === 'grown') return { data: added, retracts };
  notes.add(`It skipped ${counted(change.changingVersions, 'version')} of ${name} that changed rows.`);

  const mayBeUnpassed = await mayHaveUnpassedRows(database, context.pipeline, input.table, after);
  return { data: mayBeUnpassed ? await withoutRemovedRows(added, version, tools) : added, retracts };
}

/** Whether the rows that an input reads can be updated or deleted later, as those of AUTO CDC can. */
export function canChangeRows(input: TableInput, version: TableVersion): boolean {
  return version.change_columns !== null && !input.quarantine;
}

/** Behind a gate, a stream must not take a row that the passed version no longer has. */
async function withoutRemovedRows(added: TableData, version: TableVersion, tools: PlanningTools): Promise<TableData> {
  const { database, lake, loader, options, notes } = tools;
  const current = await lake.tables.data(database, version);
  const kept = await rowsStillThere(loader.engine, { added, current }, options);
  if (kept.rows < added.rows) {
    const name = shortName(version.table_name);
    notes.add(`It left out ${counted(added.rows - kept.rows, 'row')} that ${name} no longer has.`);
  }
  return kept;
}
