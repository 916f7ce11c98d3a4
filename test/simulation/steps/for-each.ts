import { Violation } from '../model/row.js';
import { isStored } from '../project/project.js';
import type { Simulation } from '../simulation.js';
import { step } from '../step.js';

/** Waits for the outer run, has the model follow the items' new runs, and gives the items. */
async function followItems(simulation: Simulation, id: string) {
  await simulation.stage.ended(id);
  const run = await simulation.api.ok('GET', `/runs/${id}`);
  const [{ items }] = run.tasks;
  for (const { run_id } of items) {
    if (!simulation.runs.some((known) => known.id === run_id)) await simulation.followRun(run_id);
  }
  if ((run.state === 'SUCCESS') !== items.every(({ state }) => state === 'SUCCESS'))
    throw new Violation('wrong verdict', `A for_each ended as ${run.state}, with ${JSON.stringify(items)}`);
  return items;
}

/** The nightly job runs for two items, of which the first may break off. A repair then runs only those that failed. */
export default step(1.5, async (simulation, random) => {
  const { api, project, stage } = simulation;
  if (random.chance(0.5)) {
    const { name } = random.pick(project.datasets.filter(isStored))!;
    simulation.log.push(`# The next batch of ${name} breaks off at before_commit.`);
    stage.world.crashAt('before_commit', name);
  }
  let id = '';
  const items = await simulation.act('tidegate run twice', async () => {
    ({ id } = await api.ok('POST', '/jobs/twice/runs', {}));
    return followItems(simulation, id);
  });
  if (items.every(({ state }) => state === 'SUCCESS')) return;

  await simulation.act('tidegate repair $RUN_OF_TWICE', async () => {
    await api.ok('POST', `/runs/${id}/repair`, {});
    for (const [index, { run_id }] of (await followItems(simulation, id)).entries()) {
      const { state, run_id: earlier } = items[index];
      if ((run_id === earlier) !== (state === 'SUCCESS'))
        throw new Violation(
          'wrong counts',
          `The repair was wrong about item ${index + 1}, which had ended as ${state}`,
        );
    }
  });
});
