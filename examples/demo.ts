// Plays three scenes of the bank example with the real command, in a temporary folder.
import { spawnSync } from 'node:child_process';
import { cp, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { bankNight, deliver } from './bank.data.js';

const GOLD = 'SELECT * FROM gold_daily_totals ORDER BY posted_on, currency';

const cli = fileURLToPath(new URL('cli.js', import.meta.url));
const folder = await mkdtemp(path.join(tmpdir(), 'tidegate-demo-'));
// The demo must never reach a server that this shell is set up for.
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('TIDEGATE_')));

function scene(title: string, story: string): void {
  console.log(`\n${'='.repeat(100)}\n${title}\n${story}\n${'='.repeat(100)}`);
}

function tidegate(expectedStatus: number, ...args: string[]): string {
  const isShown = !args.includes('--json');
  if (isShown) console.log(`\n$ tidegate ${args.map((arg) => (arg.includes(' ') ? `"${arg}"` : arg)).join(' ')}`);
  const { status, stdout } = spawnSync(process.execPath, [cli, ...args], {
    cwd: folder,
    env,
    encoding: 'utf8',
    stdio: ['ignore', isShown ? 'inherit' : 'pipe', 'inherit'],
  });
  if (status !== expectedStatus) throw new Error(`Expected the exit status ${expectedStatus}, and got ${status}`);
  return stdout;
}

const nightOf = (daysAgo: number) => bankNight(new Date(Date.now() - daysAgo * 86_400_000));

try {
  await cp(fileURLToPath(new URL('../examples/bank', import.meta.url)), folder, { recursive: true });

  scene(
    '1. A good night',
    "A day's transactions arrive. A few rows break drop rules and go to quarantine, and the rest reach gold.",
  );
  const good = nightOf(2);
  await deliver(folder, [...good.transactions, good.control]);
  tidegate(0, 'run', 'nightly');

  scene(
    '2. Half the file is missing',
    'No row is wrong, so only a check of the whole table can tell. The gate holds gold back.',
  );
  const bad = nightOf(1);
  await deliver(folder, [bad.transactions[0], bad.control]);
  tidegate(1, 'run', 'nightly');
  tidegate(0, 'sql', GOLD);

  scene('3. The repair', 'The other half arrives. The repair loads just that, validates again, and publishes.');
  await deliver(folder, [bad.transactions[1]]);
  const { items } = JSON.parse(tidegate(0, 'runs', '--state', 'FAILED', '--json')) as { items: { id: string }[] };
  tidegate(0, 'repair', items[0]?.id ?? '');
  tidegate(0, 'sql', GOLD);

  console.log('\nTo keep a copy of this project and try it yourself: npx tidegate init ../my-bank');
} finally {
  await rm(folder, { recursive: true, force: true });
}
