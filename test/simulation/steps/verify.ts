import { expect } from 'vitest';
import { step } from '../step.js';

/** Whatever has happened so far, every file has its checksum, every Delta log says what the catalog says, and the evidence balances. */
export default step(1, async (simulation) => {
  await simulation.act('tidegate verify', async () => {
    expect((await simulation.api.ok('POST', '/verify', {})).problems).toEqual([]);
    for (const { name } of (await simulation.api.ok('GET', '/tables')).items) {
      const { tables } = await simulation.api.ok('GET', `/tables/${name}/evidence`);
      expect(
        tables.filter(({ balance }) => !balance.adds_up).map(({ table, balance }) => ({ table, balance })),
      ).toEqual([]);
    }
  });
});
