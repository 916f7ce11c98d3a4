import { isStored } from '../project/project.js';
import { step } from '../step.js';

/** A run breaks off just before or just after one table's commit. */
export default step(1.5, async (simulation, random) => {
  const { name } = random.pick(simulation.project.datasets.filter(isStored))!;
  const point = random.oneOf('before_commit', 'after_commit');
  simulation.log.push(`# The next batch of ${name} breaks off at ${point}.`);
  simulation.stage.world.crashAt(point, name);
  await simulation.run('nightly');
});
