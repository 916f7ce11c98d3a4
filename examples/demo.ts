// Plays three scenes of the bank example with the real command, in a temporary folder. In a terminal it then serves the console.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFile, cp, mkdtemp, rm } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { json } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { bankNight, deliver } from './bank.data.js';

const GOLD = 'SELECT * FROM gold_daily_totals ORDER BY posted_on, currency';

const cli = fileURLToPath(new URL('tidegate.cjs', import.meta.url));
const folder = await mkdtemp(path.join(tmpdir(), 'tidegate-demo-'));
// The demo must never reach a server that this shell is set up for.
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('TIDEGATE_')));

/** Stands in for whatever wakes the person on call. */
const alerts: { run_id: string }[] = [];
const pager = createServer((request, response) => {
  void json(request).then((alert) => {
    alerts.push(alert as { run_id: string });
    response.end();
  });
}).listen(0, '127.0.0.1');
await once(pager, 'listening');

function scene(title: string, story: string): void {
  console.log(`\n${'='.repeat(100)}\n${title}\n${story}\n${'='.repeat(100)}`);
}

async function tidegate(expectedStatus: number, ...args: string[]): Promise<void> {
  console.log(`\n$ tidegate ${args.map((arg) => (arg.includes(' ') ? `"${arg}"` : arg)).join(' ')}`);
  const child = spawn(process.execPath, [cli, ...args], { cwd: folder, env, stdio: ['ignore', 'inherit', 'inherit'] });
  await once(child, 'exit');
  if (child.exitCode !== expectedStatus)
    throw new Error(`Expected the exit status ${expectedStatus}, and got ${child.exitCode ?? 'none'}`);
}

const nightOf = (daysAgo: number) => bankNight(new Date(Date.now() - daysAgo * 86_400_000));

try {
  await cp(fileURLToPath(new URL('../examples/bank', import.meta.url)), folder, { recursive: true });
  await appendFile(
    path.join(folder, 'tidegate.yml'),
    `    alerts: [{ events: [validation_failed, recovered], to: [oncall] }]
destinations:
  oncall: { webhook: "http://127.0.0.1:${(pager.address() as AddressInfo).port}" }\n`,
  );

  scene(
    '1. A good night',
    "A day's transactions arrive. A few rows break drop rules and go to quarantine, and the rest reach gold.",
  );
  const good = nightOf(2);
  await deliver(folder, [...good.transactions, good.control]);
  await tidegate(0, 'run', 'nightly');

  scene(
    '2. Half the file is missing',
    'No row is wrong, so only a check of the whole table can tell. The gate holds gold back.',
  );
  const bad = nightOf(1);
  await deliver(folder, [bad.transactions[0], bad.control]);
  await tidegate(1, 'run', 'nightly');
  console.log(`\nThe webhook of whoever is on call received:\n${JSON.stringify(alerts[0], null, 2)}`);
  await tidegate(0, 'sql', GOLD);

  scene('3. The repair', 'The other half arrives. The repair loads just that, validates again, and publishes.');
  await deliver(folder, [bad.transactions[1]]);
  await tidegate(0, 'repair', alerts[0]?.run_id ?? '');
  await tidegate(0, 'sql', GOLD);

  console.log('\nTo keep a copy of this project and try it yourself: npx tidegate init ../my-bank');
} finally {
  pager.close();
  await rm(folder, { recursive: true, force: true });
}

if (process.stdin.isTTY && process.stdout.isTTY) {
  scene('4. The console', 'The same bank, after four weeks of nightly runs. They take about half a minute to play.');
  const stopped = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => stopped.abort());
  const { playHistory } = await import('./bank.history.js');
  const bank = await playHistory(stopped.signal, (night) => process.stdout.write(`\r${night}`));
  if (!stopped.signal.aborted) {
    console.log(
      `\n\nLast night failed, and the missing file has arrived since. See why, and repair it:\n\n  ${bank.server.signInLink()}\n`,
    );
    console.log(
      `That link signs in once. After that, use the token ${bank.token}\nCtrl-C ends the demo, and removes its files.`,
    );
    await once(stopped.signal, 'abort');
  }
  await bank.close();
}
