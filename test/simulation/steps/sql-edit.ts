import { withDataset } from '../project/project.js';
import { statementOf } from '../project/project.writer.js';
import { step } from '../step.js';

/** A published dataset gets another filter, or another type for its key. */
export default step(2, async (simulation, random) => {
  const { project } = simulation;
  const dataset = random.pick(
    project.datasets.filter(({ pipeline, kind }) => pipeline === 'publish' && kind !== 'sums'),
  );
  if (!dataset) return;
  const change = random.chance(0.5)
    ? { withoutKey: random.between(1, 12) }
    : { keyType: dataset.keyType ? undefined : ('BIGINT' as const) };
  await simulation.deploy(
    `Edit: ${statementOf(project, { ...dataset, ...change })}`,
    withDataset(project, dataset.role, change),
  );
});
