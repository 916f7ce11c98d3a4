import { Violation } from '../model/row.js';
import { withDataset } from '../project/project.js';
import { step } from '../step.js';

/** A dataset gets a new name, and so starts again with no rows. */
export default step(2, async (simulation, random) => {
  const { model, project } = simulation;
  const dataset = random.pick(project.datasets.filter(({ kind }) => kind !== 'export'))!;
  const name = `${dataset.role}_${simulation.actions}`;
  const losesRows = model.hasArchivedFiles(dataset) || model.table(dataset).contents.hasReplays;

  const change = `Rename ${dataset.name} to ${name}.`;
  const answer = await simulation.deploy(change, withDataset(project, dataset.role, { name }), random.chance(0.25));
  if (!answer) return;
  const wasOverridden = answer.warnings.some(({ code }) => code.startsWith('drops_'));
  if (losesRows && !wasOverridden) throw new Violation('loss', `${name} can't have all the rows of ${dataset.name}`);
  model.judge(dataset).rename(dataset, wasOverridden);
});
