import { correct } from '../actions.js';
import { isBad } from '../model/row.js';
import { isCorrectable } from '../project/project.js';
import { step } from '../step.js';

/** A row, a bad one if there is any, is mended, deleted or made worse. */
export default step(5, async (simulation, random) => {
  const dataset = random.pick(simulation.project.datasets.filter(isCorrectable));
  if (!dataset) return;
  const { rows } = simulation.model.table(dataset).contents;
  const row = (random.chance(0.6) ? random.pick(rows.filter(isBad)) : undefined) ?? random.pick(rows);
  if (row) await correct(simulation, dataset, [row.uid], random.oneOf(7, 8, -3, undefined));
});
