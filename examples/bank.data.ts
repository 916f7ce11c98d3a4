// Made-up deliveries for the bank example. The same day always gives the same files.
import { mkdir, writeFile } from 'node:fs/promises';
import path from 'node:path';

export interface DeliveredFile {
  /** From the project folder. */
  path: string;
  text: string;
}

const HEADER = 'transaction_id,account_id,branch,channel,amount,currency,posted_at';
const BRANCHES = ['Leeds', 'Bristol', 'Glasgow', 'Cardiff', 'Belfast'];
const CHANNELS = ['card', 'card', 'card', 'transfer', 'direct_debit', 'cash'];
const CURRENCIES = ['GBP', 'GBP', 'GBP', 'GBP', 'gbp', 'EUR', 'USD'];

export async function deliver(project: string, files: readonly DeliveredFile[]): Promise<void> {
  for (const file of files) {
    const target = path.join(project, file.path);
    await mkdir(path.dirname(target), { recursive: true });
    await writeFile(target, file.text);
  }
}

/**
 * One night's delivery: the day's transactions in two halves, and the sender's control totals. Of so many `rows`, about one
 * in `oddEvery` has no known currency.
 */
export function bankNight(
  day: Date,
  rows = 2000,
  oddEvery = 200,
): { transactions: [DeliveredFile, DeliveredFile]; control: DeliveredFile } {
  const date = day.toISOString().slice(0, 10);
  let seed = Number(date.replaceAll('-', ''));
  const below = (limit: number) => (seed = (seed * 48_271) % 2_147_483_647) % limit;
  const oneOf = (choices: string[]) => choices[below(choices.length)];
  const money = (cents: number) => (cents / 100).toFixed(2);

  let total = 0;
  const lines = Array.from({ length: rows }, (_, index) => {
    const cents = below(250) === 0 ? 0 : below(4) === 0 ? 1000 + below(250_000) : -100 - below(30_000);
    total += cents;
    return [
      `T${date.replaceAll('-', '')}-${String(index + 1).padStart(4, '0')}`,
      below(120) === 0 ? '' : String(below(400)).padStart(8, '0'),
      oneOf(BRANCHES),
      oneOf(CHANNELS),
      money(cents),
      below(oddEvery) === 0 ? 'XXX' : oneOf(CURRENCIES),
      new Date(Date.parse(date) + Math.floor((index * 86_400) / rows) * 1000).toISOString().replace('.000', ''),
    ].join(',');
  });

  const half = (part: number): DeliveredFile => ({
    path: `landing/transactions/${date}-part${part}.csv`,
    text: `${[HEADER, ...lines.slice(((part - 1) * rows) / 2, (part * rows) / 2)].join('\n')}\n`,
  });
  const control = { business_date: date, transactions: rows, total: money(total) };
  return {
    transactions: [half(1), half(2)],
    control: { path: `landing/control/${date}.json`, text: `${JSON.stringify(control)}\n` },
  };
}
