import { expect } from 'vitest';
import { step } from '../step.js';

/** A table that a rename left behind is dropped, which changes no other. */
export default step(2, async (simulation, random) => {
  const name = random.pick(simulation.model.abandoned());
  if (!name) return;
  await simulation.act(`tidegate drop ${name}`, async () => {
    if (!(await simulation.call('DELETE', `/tables/${name}`))) return;
    expect((await simulation.api.request('GET', `/tables/${name}`)).status).toBe(404);
  });
});
