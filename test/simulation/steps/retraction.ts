import { retract } from '../actions.js';
import { isBad } from '../model/row.js';
import { step } from '../step.js';

/** A file, most often a bad one, is retracted from one table that loaded it. */
export default step(8, async (simulation, random) => {
  const dataset = random.pick(simulation.project.datasets.filter(({ kind }) => kind === 'loader'));
  if (!dataset) return;
  const { loaded } = simulation.model.table(dataset).contents;
  const file = random.pick(random.chance(0.85) ? loaded.filter(({ rows }) => rows.some(isBad)) : loaded);
  if (file) await retract(simulation, dataset, file.name);
});
