import { DEFAULT_NAMESPACE, TABLE_PART_PATTERN } from '@tidegate/core';

const ANY_TABLE = '*';

/** Whether a text is a table's name, in which each part may end with `*`. */
export function isTablePattern(pattern: string): boolean {
  const parts = pattern.split('.');
  return parts.length <= 3 && parts.every((part) => part === '*' || TABLE_PART_PATTERN.test(part.replace(/\*$/, '')));
}

/** Whether a pattern takes in a full name. Like a name in SQL, it is in the default catalog and schema unless it says otherwise. */
export function matchesTable(pattern: string, table: string): boolean {
  if (pattern === ANY_TABLE) return true;
  const written = pattern.toLowerCase().split('.');
  const defaults = [DEFAULT_NAMESPACE.catalog, DEFAULT_NAMESPACE.schema].slice(0, 3 - written.length);
  const parts = table.split('.');
  return [...defaults, ...written].every((wanted, index) => {
    const part = parts[index] ?? '';
    return wanted.endsWith('*') ? part.startsWith(wanted.slice(0, -1)) : part === wanted;
  });
}
