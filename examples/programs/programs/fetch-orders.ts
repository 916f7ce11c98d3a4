// Fetches the orders that are new since the last run, page by page. Its state is the id of the last order that it has had.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';

const { API_URL, TIDEGATE_OUTPUT, TIDEGATE_STATE } = process.env;
if (!API_URL || !TIDEGATE_OUTPUT || !TIDEGATE_STATE) throw new Error('Run this through Tidegate.');

let lastId = existsSync(TIDEGATE_STATE) ? Number(readFileSync(TIDEGATE_STATE, 'utf8')) : 0;
for (;;) {
  const response = await fetch(`${API_URL}?after=${lastId}`);
  if (!response.ok) throw new Error(`The API answered ${response.status}.`);
  const orders = (await response.json()) as { id: number }[];
  const last = orders.at(-1);
  if (!last) break;
  writeFileSync(path.join(TIDEGATE_OUTPUT, `after-${lastId}.json`), JSON.stringify(orders));
  lastId = last.id;
}

// Tidegate commits this together with the rows. If a rule fails them, the next run starts from the same order again.
writeFileSync(TIDEGATE_STATE, String(lastId));
console.log(`Fetched up to order ${lastId}.`);
