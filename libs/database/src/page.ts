export interface PageRequest {
  limit: number;
  /** The `next_cursor` of the page before. */
  cursor?: string;
}

export interface Page<Item> {
  items: Item[];
  next_cursor: string | null;
}

/** A page of a list that is as long as the definitions are. With no limit it is all that match `search`. */
export function sliceOf<Item>(
  all: readonly Item[],
  { limit = Infinity, cursor, search = '' }: Partial<PageRequest> & { search?: string },
  textOf: (item: Item) => string,
): Page<Item> {
  const matching = all.filter((item) => textOf(item).toLowerCase().includes(search.toLowerCase()));
  const end = Number(cursor ?? 0) + limit;
  return { items: matching.slice(Number(cursor ?? 0), end), next_cursor: end < matching.length ? String(end) : null };
}

/** `rows` were fetched with a limit one greater than the page's, which tells whether there are more. */
export function toPage<Row>(rows: Row[], { limit }: PageRequest, cursorOf: (row: Row) => number): Page<Row> {
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return { items: rows.slice(0, limit), next_cursor: last === undefined ? null : String(cursorOf(last)) };
}
