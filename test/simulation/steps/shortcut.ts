import type { Dataset } from '../project/project.js';
import { statementOf } from '../project/project.writer.js';
import { step } from '../step.js';

/** Somebody tries to publish straight from the files, by one of the folder's names. */
export default step(2, async (simulation, random) => {
  const { project } = simulation;
  if (project.datasets.some(({ role }) => role === 'shortcut')) return;
  const unused = ['in', 'link'].find((name) => project.datasets.every((each) => each.folder !== name));
  const folder = unused ?? random.oneOf('in', 'link');
  const dataset: Dataset = { role: 'shortcut', name: 'shortcut', pipeline: 'publish', kind: 'whole', folder };
  const change = `Add to publish: ${statementOf(project, dataset)}`;
  const isDeployed = await simulation.deploy(change, { ...project, datasets: [...project.datasets, dataset] });
  if (isDeployed) await simulation.run('report');
});
