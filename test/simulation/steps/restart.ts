import { step } from '../step.js';

/** The server stops and starts again. */
export default step(0.5, async (simulation) => {
  await simulation.act('# Restart the server.', () => simulation.stage.restart());
});
