import { badAmounts, goodAmounts, pickFile, rowsWith } from '../actions.js';
import { step } from '../step.js';

/** A sender overwrites a file, most often to mend it. */
export default step(4, async (simulation, random) => {
  const file = pickFile(simulation, random);
  const amounts = random.chance(0.8) ? goodAmounts(random) : badAmounts(random);
  if (file) await simulation.deliver(file.name, rowsWith(simulation, random, amounts));
});
