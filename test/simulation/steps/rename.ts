import { Violation } from '../model/row.js';
import { withDataset } from '../project/project.js';
import { step } from '../step.js';

/** A dataset gets a new name, and so starts again with no rows. */
export default step(2, async (simulation, random) => {
  const { model, project } = simulation;
  const dataset = random.pick(project.datasets.filter(({ kind }) => kind !== 'export'))!;
  const name = `${dataset.role}_${simulation.actions}`;
  const { contents, erased } = model.table(dataset);
  const losesRows = model.hasArchivedFiles(dataset) || contents.hasEdits;

  const change = `Rename ${dataset.name} to ${name}.`;
  const answer = await simulation.deploy(
    change,
    withDataset(project, dataset.role, { name, renamedFrom: undefined }),
    random.chance(0.25),
  );
  if (!answer) return;
  const wasOverridden = answer.warnings.some(({ code }) => code.startsWith('drops_'));
  if (losesRows && !wasOverridden) throw new Violation('loss', `${name} can't have all the rows of ${dataset.name}`);
  if (erased.size > 0 && !wasOverridden) throw new Violation('loss', `${name} would let erased rows in again`);
  simulation.erasures = simulation.erasures.filter(({ role }) => role !== dataset.role);
  model.judge(dataset).rename(dataset, wasOverridden);
});
