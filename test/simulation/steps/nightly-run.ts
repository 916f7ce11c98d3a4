import { step } from '../step.js';

/** The whole job runs. */
export default step(10, async (simulation) => {
  await simulation.run('nightly');
});
