export interface PageRequest {
  limit: number;
  /** The `next_cursor` of the page before. */
  cursor?: string;
}

export interface Page<Item> {
  items: Item[];
  next_cursor: string | null;
}

/** `rows` were fetched with a limit one greater than the page's, which tells whether there are more. */
export function toPage<Row>(rows: Row[], { limit }: PageRequest, cursorOf: (row: Row) => number): Page<Row> {
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return { items: rows.slice(0, limit), next_cursor: last === undefined ? null : String(cursorOf(last)) };
}
