import { followAdvice } from '../advice.js';
import { step } from '../step.js';

/** Somebody does what the last failure says, until a run is green. */
export default step(2, async (simulation, random) => {
  await followAdvice(simulation, random);
});
