import { step } from '../step.js';

/** The nightly job runs for an earlier date, or for each of the last few. */
export default step(3, async (simulation, random) => {
  const from = simulation.dateOf(random.between(1, 2));
  if (random.chance(0.5)) await simulation.run('nightly', { run_date: from });
  else await simulation.backfill('nightly', from, simulation.dateOf(random.between(0, 1)));
});
