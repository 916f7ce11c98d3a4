import { brokenDatasets, pickFailedRun } from '../actions.js';
import { canQuarantine } from '../model/judge.js';
import { step } from '../step.js';

/** A rule that failed a run is waived. */
export default step(4, async (simulation, random) => {
  const run = pickFailedRun(simulation, random);
  const name = run && random.pick(brokenDatasets(run));
  const dataset = simulation.project.datasets.find((each) => each.name === name);
  if (!dataset) return;
  const rows = canQuarantine(dataset) && random.chance(0.6) ? 'quarantine' : 'accept';
  await simulation.repair(run.id, { waive: [{ rule: `${dataset.name}.ok`, rows }] });
});
