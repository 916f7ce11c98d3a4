import { type FileTotals, type RevisedRows, rowsIn, type TableVersion } from '@tidegate/lake';
import type { Balance, BatchEvidence } from './evidence.js';

function sumOf<Item>(items: readonly Item[], countOf: (item: Item) => number): number {
  return items.reduce((total, item) => total + countOf(item), 0);
}

/** The quarantined rows that operations of one kind closed in these versions. */
function rowsClosedBy(kind: 'replay' | 'discard', versions: readonly TableVersion[]): number {
  return sumOf(versions, ({ operation }) => (operation?.kind === kind ? operation.rows : 0));
}

/** All that a version's balance is made from. */
interface BalanceFacts {
  sinceRebuild: readonly TableVersion[];
  batches: readonly BatchEvidence[];
  totalsOf: (version: TableVersion) => FileTotals;
  /** The rows that erasures have taken out of the version's own files since it was made. */
  purged: { kept: number; quarantined: number };
}

/** Accounts for every row that came into a table since its last rebuild, and checks the counts against its files. */
export function rowBalanceOf(
  { total_rows, change_columns }: TableVersion,
  { sinceRebuild, batches, totalsOf, purged }: BalanceFacts,
): Balance {
  const cameIn = sumOf(batches, (batch) => batch.rows_in);
  const written = sumOf(batches, (batch) => batch.rows_written);
  const dropped = sumOf(batches, (batch) => batch.rows_dropped);
  const unchanged = sumOf(batches, ({ snapshot }) => snapshot?.unchanged ?? 0);
  const foundDeleted = sumOf(batches, ({ snapshot }) => snapshot?.deleted ?? 0);
  const replayed = rowsClosedBy('replay', sinceRebuild);
  const discarded = rowsClosedBy('discard', sinceRebuild);
  const retractions = sinceRebuild.flatMap((version) => version.retracted);
  const retracted = rowsIn(retractions);
  const retractedFromQuarantine = sumOf(retractions, ({ quarantined }) => quarantined);

  const revisedBy = (count: Exclude<keyof RevisedRows, 'mended_origins'>) =>
    sumOf(sinceRebuild, ({ revised }) => revised?.[count] ?? 0);
  const corrected = revisedBy('corrected');
  const takenOut = revisedBy('taken_out');
  const erased = revisedBy('erased') + purged.kept;
  const takenOutOfQuarantine = revisedBy('taken_out_of_quarantine');
  const erasedFromQuarantine = revisedBy('erased_from_quarantine') + purged.quarantined;
  const left = retracted + takenOut + erased;
  const inQuarantine = sumOf(sinceRebuild, (version) => totalsOf(version).quarantined);
  // For AUTO CDC the counts above are of events, so they are compared with the stored events.
  const changeEvents = change_columns ? sumOf(sinceRebuild, (version) => totalsOf(version).events) - left : null;
  const inTable = change_columns ? total_rows : total_rows - purged.kept;
  const stored = changeEvents ?? inTable;
  const closed = replayed + discarded + retractedFromQuarantine + takenOutOfQuarantine + erasedFromQuarantine;
  return {
    rows_in: cameIn,
    written,
    dropped,
    replayed,
    discarded,
    // A purge doesn't tell the open rows from the closed ones.
    open: Math.max(inQuarantine - closed, 0),
    retracted,
    retracted_from_quarantine: retractedFromQuarantine,
    corrected,
    taken_out: takenOut,
    taken_out_of_quarantine: takenOutOfQuarantine,
    erased,
    erased_from_quarantine: erasedFromQuarantine,
    kept_out_as_erased: sumOf(batches, (batch) => batch.rows_erased),
    unchanged,
    found_deleted: foundDeleted,
    change_events: changeEvents,
    in_table: inTable,
    in_quarantine: inQuarantine,
    adds_up:
      cameIn === written + dropped &&
      stored === written - unchanged + foundDeleted + replayed + corrected - left &&
      inQuarantine <= dropped,
  };
}
