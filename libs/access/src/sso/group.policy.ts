import { type Grant, ROLES } from '../identity.js';

/**
 * What someone in several groups may do: the highest role, and the tables of all groups that read rows. A single grant
 * can't say that only some tables are `passed_only`, so then all are. It is undefined for someone in no group.
 */
export function combineGrants(grants: readonly Grant[]): Grant | undefined {
  const role = ROLES.findLast((each) => grants.some((grant) => grant.role === each));
  if (!role) return undefined;
  const readers = grants.filter(({ read_rows }) => read_rows);
  const counted = readers.length > 0 ? readers : grants;
  const read_rows = readers.length > 0;
  if (counted.some(({ tables, passed_only }) => tables === null && !passed_only))
    return { role, read_rows, tables: null, passed_only: false };

  const hasAllTables = counted.some(({ tables }) => tables === null);
  const tables = hasAllTables ? null : [...new Set(counted.flatMap((grant) => grant.tables ?? []))];
  return { role, read_rows, tables, passed_only: counted.some(({ passed_only }) => passed_only) };
}
