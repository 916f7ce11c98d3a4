import { isStored, withDataset } from '../project/project.js';
import { filesOf } from '../project/project.writer.js';
import { step } from '../step.js';

/** A table gets a new name, and keeps all that it has. */
export default step(2, async (simulation, random) => {
  const { model, project } = simulation;
  const dataset = random.pick(project.datasets.filter((each) => isStored(each) && model.table(each).versions[0]));
  if (!dataset) return;
  const name = `${dataset.role}_${simulation.actions}`;
  const renamed = withDataset(project, dataset.role, { name, renamedFrom: dataset.name });

  await simulation.act(`# Rename ${dataset.name} to ${name}, with renamed_from.\ntidegate deploy`, async () => {
    await simulation.api.ok('PUT', '/projects/test', { files: filesOf(renamed, simulation.stage.exportUrl) });
    model.project = renamed;
    model.moveTable(dataset.name, name);
  });
});
