import { pickFailedRun } from '../actions.js';
import { step } from '../step.js';

/** A failed run is repaired, whether or not anything was mended. */
export default step(4, async (simulation, random) => {
  const run = pickFailedRun(simulation, random);
  if (run) await simulation.repair(run.id, random.chance(0.2) ? { full_refresh: true, force: random.chance(0.3) } : {});
});
