import { type Page, type PageRequest, type Sql, toPage } from '@tidegate/database';
import { updatesOfAttempts } from '@tidegate/gates';
import { type FileTotals, fileTotalsOf, type TableVersion, versionsBefore } from '@tidegate/lake';

/** One entry in the history of a table. */
export interface VersionSummary extends Pick<TableVersion, 'version' | 'committed_at' | 'total_rows'> {
  /**
   * What made the version: `append`, `merge`, `replace` or `full_refresh` by a run, or the kind of an
   * operation, such as `correct` or `compact`.
   */
  change: string;
  /** The rows of the files that the version added and removed. Rows that were only written again count in both. */
  rows_added: number;
  rows_removed: number;
  rows_quarantined: number;
  balance: VersionBalance;
  run_id: string | null;
  by: string | null;
  reason: string | null;
}

/** What a version did to the table's rows: `before + added - removed` is its `total_rows`. */
export interface VersionBalance {
  before: number;
  added: number;
  removed: number;
  /**
   * For AUTO CDC, the events that the version applied. Where they changed stored rows, `added` and `removed` are net.
   */
  change_events: number | null;
}

/** A page of a table's versions, newest first. */
export async function versionsOf(sql: Sql, table: string, page: PageRequest): Promise<Page<VersionSummary>> {
  // The one version beyond the page tells whether there are more, and how many rows the page's last one began with.
  const versions = await versionsBefore(sql, table, Number(page.cursor ?? Infinity), page.limit + 1);
  const totalsOf = await fileTotalsOf(sql, versions);
  const attemptIds = versions.flatMap(({ attempt_id }) => attempt_id ?? []);
  const updates = await updatesOfAttempts(sql, attemptIds);

  const summaries = versions.map((version, index): VersionSummary => {
    const { operation, attempt_id } = version;
    const totals = totalsOf(version);
    const update = attempt_id === null ? undefined : updates.get(attempt_id);
    const rowsBefore = versions[index + 1]?.total_rows ?? 0;
    return {
      version: version.version,
      committed_at: version.committed_at,
      total_rows: version.total_rows,
      run_id: update?.run_id ?? null,
      by: operation?.by ?? null,
      reason: operation?.reason ?? null,
      change: operation?.kind ?? (version.full_refresh ? 'full_refresh' : version.kind),
      rows_added: version.kind === 'replace' ? version.total_rows : totals.fresh + totals.rewritten,
      // A version that builds the table afresh stands alone, and counts as removing nothing.
      rows_removed: version.kind === 'replace' ? 0 : totals.removed,
      rows_quarantined: totals.quarantined,
      balance: balanceOf(version, totals, rowsBefore),
    };
  });
  return toPage(summaries, page, ({ version }) => version);
}

function balanceOf(
  { kind, total_rows, change_columns }: TableVersion,
  totals: FileTotals,
  before: number,
): VersionBalance {
  // AUTO CDC writes changed and unchanged rows together, so there only its growth is known.
  const added = kind === 'replace' ? total_rows : Math.max(totals.fresh, total_rows - before);
  return {
    before,
    added,
    removed: before + added - total_rows,
    change_events: change_columns && kind !== 'compact' ? totals.events : null,
  };
}
