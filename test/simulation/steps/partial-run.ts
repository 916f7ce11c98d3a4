import { pipelinesOf } from '../project/project.js';
import { step } from '../step.js';

/** Another job runs, or only some tasks of the nightly one. */
export default step(8, async (simulation, random) => {
  const only = pipelinesOf(simulation.project).filter(() => random.chance(0.4));
  if (only.length > 0 && random.chance(0.4)) await simulation.run('nightly', { only });
  else await simulation.run(random.oneOf('load', 'check', 'report', 'report'));
});
