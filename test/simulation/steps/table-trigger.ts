import { TableWatcher } from '@tidegate/schedules';
import { deliverNew, goodAmounts } from '../actions.js';
import { valuesOf, Violation } from '../model/row.js';
import { watchedTableOf } from '../project/project.js';
import type { Simulation } from '../simulation.js';
import { step } from '../step.js';

/** Lets the trigger look at its table, has the model follow the runs that this starts, and gives how many those were. */
function look(simulation: Simulation): Promise<number> {
  const { api, stage, runs } = simulation;
  return simulation.act('tidegate resume on_change; sleep 2; tidegate pause on_change', async () => {
    await api.ok('POST', '/jobs/on_change/resume', {});
    await stage.world.server.get(TableWatcher).pass();
    await api.ok('POST', '/jobs/on_change/pause', {});
    const { items } = await api.ok('GET', '/runs?job=on_change');
    const started = items.filter(({ id }) => !runs.some((run) => run.id === id));
    for (const { id } of started) await simulation.followRun(id);
    return started.length;
  });
}

/** A trigger starts one run for all that has changed, and always one where a green night has changed its table. */
export default step(2, async (simulation, random) => {
  const watched = watchedTableOf(simulation.project);
  const rowsNow = () => simulation.model.table(watched).contents.rows.map(valuesOf).sort().join(' ');
  const before = rowsNow();
  if (random.chance(0.5)) {
    await deliverNew(simulation, random, goodAmounts(random));
    await simulation.run('nightly');
  }
  const isDue = rowsNow() !== before && simulation.lastRun.state === 'SUCCESS';

  const first = await look(simulation);
  const second = await look(simulation);
  if (first > 1 || second > 0 || (isDue && first === 0))
    throw new Violation('wrong counts', `The trigger on ${watched.name} started ${first} runs, and then ${second}`);
});
