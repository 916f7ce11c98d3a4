import { isStored } from '../project/project.js';
import { step } from '../step.js';

/** Only some tables of the nightly job run. */
export default step(4, async (simulation, random) => {
  const chosen = simulation.project.datasets.filter((dataset) => isStored(dataset) && random.chance(0.4));
  if (chosen.length > 0) await simulation.run('nightly', { tables: chosen.map(({ name }) => name) });
});
