import { step } from '../step.js';

/** The run date moves on. */
export default step(6, async (simulation) => {
  await simulation.nextDay();
});
