import { isStream } from '../project/project.js';
import { step } from '../step.js';

/** The open rows of a quarantine are discarded. */
export default step(1, async (simulation, random) => {
  const { model, project } = simulation;
  const dataset = random.pick(
    project.datasets.filter((each) => isStream(each) && model.table(each).contents.quarantine[0]),
  );
  if (!dataset) return;

  await simulation.act(`tidegate quarantine discard ${dataset.name} --reason junk`, async () => {
    const answer = await simulation.call('POST', `/tables/${dataset.name}/quarantine/discard`, { reason: 'junk' });
    const table = model.table(dataset);
    if (answer) table.commit(answer.version, { ...table.contents, quarantine: [] });
  });
});
