import { requireGatedRows } from '../invariants.js';
import { withDataset } from '../project/project.js';
import { filesOf, statementOf } from '../project/project.writer.js';
import { step } from '../step.js';

/** An edit of a published copy is previewed. Like a view, it shows some version of its table, and no rejected rows. */
export default step(2, async (simulation, random) => {
  const { project, model, stage } = simulation;
  const isPublishedCopy = ({ pipeline, kind, rule }) => pipeline === 'publish' && kind === 'copy' && !rule;
  const dataset = random.pick(project.datasets.filter(isPublishedCopy));
  if (!dataset) return;
  const edited = { ...dataset, withoutKey: random.between(1, 12) };
  await simulation.act(`# Edit: ${statementOf(project, edited)}\ntidegate preview ${dataset.name}`, async () => {
    const files = filesOf(withDataset(project, dataset.role, edited), stage.exportUrl);
    const answer = await simulation.call('POST', '/projects/test/preview', { files, table: dataset.name });
    // A table that no run has written is built for the preview, so the model has no version of it.
    const source = project.datasets.find(({ role }) => role === dataset.from)!;
    if (answer?.state === 'SUCCESS' && model.table(source).versions.length > 0)
      requireGatedRows(
        simulation,
        edited,
        answer.rows.map((row) => row.slice(0, 3)),
      );
  });
});
