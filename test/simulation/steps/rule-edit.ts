import { canFail } from '../model/judge.js';
import { MILD_RULES, STREAM_RULES, VIEW_RULES } from '../project/project.generator.js';
import { isStream, withDataset } from '../project/project.js';
import { statementOf } from '../project/project.writer.js';
import { step } from '../step.js';

/** A rule is swapped for another that is as strict. */
export default step(2, async (simulation, random) => {
  const { project } = simulation;
  const dataset = random.pick(project.datasets.filter(({ rule, kind }) => rule && !kind.startsWith('lowest')));
  if (!dataset) return;
  const strictRules = isStream(dataset) ? STREAM_RULES : VIEW_RULES;
  const change = { rule: random.pick(canFail(dataset) ? strictRules : MILD_RULES) };
  await simulation.deploy(
    `Edit: ${statementOf(project, { ...dataset, ...change })}`,
    withDataset(project, dataset.role, change),
  );
});
