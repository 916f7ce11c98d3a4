import type { Grant } from '@tidegate/access';
import { listed } from '@tidegate/core';

/** Which rows a grant shows, in words that follow its subject, as in "can read rows". */
export function describeRowRights({ read_rows, tables, passed_only }: Grant): string {
  if (!read_rows) return "can't read rows";
  const rows = passed_only ? 'the rows that have passed' : 'rows';
  return tables ? `can read ${rows}, in ${listed(tables)}` : `can read ${rows}`;
}

/** The same for a cell of a table. */
export function formatRowRights({ read_rows, tables, passed_only }: Grant): string {
  if (!read_rows) return 'no';
  if (!tables) return passed_only ? 'passed only' : 'yes';
  return `${tables.join(', ')}${passed_only ? ' (passed only)' : ''}`;
}
