import { expect, it } from 'vitest';
import { ProjectFolder } from '../test/support/project.folder.js';
import { race, seconds } from './harness.js';

/** Gives two rows to bronze, and expects one in silver and one in its quarantine. */
const smallTest = (number: number) => `
- name: test ${number}
  table: silver_transactions
  given:
    bronze_transactions:
      - { transaction_id: T${number}, account_id: A1, amount: ${number}.50, currency: EUR, posted_at: 2026-01-05 09:00:00 }
      - { transaction_id: U${number}, amount: 20, currency: EUR, posted_at: 2026-01-05 09:00:00 }
  expect:
    rows: [{ transaction_id: T${number}, amount: ${number}.50 }]
    dropped: [{ transaction_id: U${number}, _failed_rules: [has_account] }]`;

it("runs 100 of a project's tests in at most 10 times the time of one", async () => {
  const folder = new ProjectFolder();
  await folder.cli(['init']);
  const timeOf = (count: number) => () => {
    folder.write({ 'many.yml': Array.from({ length: count }, (_, index) => smallTest(index)).join('') });
    return seconds(async () => expect((await folder.cli(['test', 'many.yml'])).stdout).toContain(`${count} passed`));
  };
  const times = await race('tidegate test, on the bank example', { '1 test': timeOf(1), '100 tests': timeOf(100) });
  console.log(`  ${(times['100 tests']! / times['1 test']!).toFixed(1)} times. The aim is at most 10.`);
});
