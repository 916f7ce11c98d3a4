import { rowsWith } from '../actions.js';
import { step } from '../step.js';

/** A file arrives with rows for the mild rules: an amount of 0, and a line that is there twice. */
export default step(4, async (simulation, random) => {
  const rows = rowsWith(simulation, random, [12, 0]);
  await simulation.deliver(`${rows[0]!.uid}.csv`, [...rows, rows[0]!]);
});
