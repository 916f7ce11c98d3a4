import { isBad } from '../model/row.js';
import { step } from '../step.js';

/** The lookup changes. A bad rate is soon put right. */
export default step(7, async (simulation, random) => {
  if (!simulation.project.datasets.some(({ kind }) => kind === 'rates')) return;
  await simulation.setRate(simulation.model.rates.some(isBad) ? 1 : random.oneOf(-1, -1, 2));
});
