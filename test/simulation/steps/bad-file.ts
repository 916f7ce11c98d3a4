import { badAmounts, deliverNew } from '../actions.js';
import { step } from '../step.js';

/** A file arrives that the gates should reject, and most often the nightly job then runs. */
export default step(9, async (simulation, random) => {
  await deliverNew(simulation, random, badAmounts(random), random.chance(0.1) ? 1 : 0);
  if (random.chance(0.6)) await simulation.run('nightly');
});
