/** Does the work for each item in turn, so that one which fails holds up no other. It then throws the first failure. */
export async function eachDespiteFailures<Item>(
  items: Iterable<Item>,
  work: (item: Item) => Promise<unknown>,
): Promise<void> {
  const failures: unknown[] = [];
  for (const item of items) await work(item).catch((error: unknown) => failures.push(error));
  if (failures.length > 0) throw failures[0];
}
