import { withDataset } from '../project/project.js';
import { statementOf } from '../project/project.writer.js';
import { step } from '../step.js';

/** The key of the files gets a wider type, which must go down through every table after it with no refresh. */
export default step(2, async (simulation, random) => {
  const { project } = simulation;
  const dataset = random.pick(project.datasets.filter(({ folder, keyType }) => folder && keyType !== 'DOUBLE'));
  if (!dataset) return;
  const change = { keyType: dataset.keyType ? ('DOUBLE' as const) : random.oneOf('BIGINT', 'DOUBLE') };
  await simulation.deploy(
    `Drift: ${statementOf(project, { ...dataset, ...change })}`,
    withDataset(project, dataset.role, change),
  );
});
