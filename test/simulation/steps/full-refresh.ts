import { isStream } from '../project/project.js';
import { step } from '../step.js';

/** One table is built afresh, perhaps with those after it, or all are. */
export default step(3, async (simulation, random) => {
  const table = random.pick(simulation.project.datasets.filter(isStream));
  const full_refresh = table && random.chance(0.5) ? [table.name] : true;
  await simulation.run('nightly', {
    full_refresh,
    force: random.chance(0.3),
    cascade: full_refresh !== true && random.chance(0.5),
  });
});
