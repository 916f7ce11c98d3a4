import { pickFile } from '../actions.js';
import { step } from '../step.js';

/** A file is taken out of the folder. */
export default step(3, async (simulation, random) => {
  const file = pickFile(simulation, random);
  if (file) await simulation.remove(file.name);
});
