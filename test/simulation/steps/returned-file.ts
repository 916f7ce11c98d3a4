import { step } from '../step.js';

/** A file that was taken out of the folder is put back as it was. */
export default step(2, async (simulation, random) => {
  const file = random.pick(simulation.removed.filter(({ name }) => !simulation.model.files.has(name)));
  if (file) await simulation.put(file);
});
