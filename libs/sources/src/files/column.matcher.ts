import { findColumn } from '@tidegate/sql';

export const looseName = (name: string) =>
  name
    .normalize('NFC')
    .toLowerCase()
    .replace(/(?<=[^\s_.-])[\s_.-]+(?=[^\s_.-])/g, '');

/** For each of a file's names, its column. `Order ID` is `order_id`, unless one of the two has a closer match. */
export function matchColumns<Column extends { name: string }>(
  names: readonly string[],
  columns: readonly Column[],
): (Column | undefined)[] {
  const exact = names.map((name) => findColumn(columns, name));
  const free = new Map(columns.filter((each) => !exact.includes(each)).map((each) => [looseName(each.name), each]));
  return names.map((name, index) => {
    const column = exact[index] ?? free.get(looseName(name));
    if (!exact[index]) free.delete(looseName(name));
    return column;
  });
}
