import { deliverNew, goodAmounts } from '../actions.js';
import { step } from '../step.js';

/** A good file arrives, sometimes late for its date. */
export default step(14, async (simulation, random) => {
  await deliverNew(simulation, random, goodAmounts(random), random.chance(0.2) ? random.between(1, 2) : 0);
});
