/** Maps a few items at a time. After a failure it starts no more, waits for those under way, and throws the first in order. */
export async function mapSome<Item, Result>(
  items: readonly Item[],
  work: (item: Item) => Promise<Result>,
  atOnce = 8,
): Promise<Result[]> {
  const [results, failures, queue] = [[] as Result[], new Map<number, unknown>(), items.entries()];
  const drain = async () => {
    for (const [index, item] of queue) {
      if (failures.size > 0) return;
      await work(item).then(
        (result) => (results[index] = result),
        (error: unknown) => failures.set(index, error),
      );
    }
  };
  await Promise.all(Array.from({ length: Math.min(atOnce, items.length) }, drain));
  if (failures.size > 0) throw failures.get(Math.min(...failures.keys()));
  return results;
}
