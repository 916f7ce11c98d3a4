import { expect } from 'vitest';
import { isStored, withDataset } from '../project/project.js';
import { filesOf, statementOf } from '../project/project.writer.js';
import { step } from '../step.js';

/** An edit of any table is compared with what is deployed. Its counts add up, and the checks after each step see that it changed nothing. */
export default step(2, async (simulation, random) => {
  const { project, stage } = simulation;
  const dataset = random.pick(project.datasets.filter(isStored));
  if (!dataset) return;
  const edited = { ...dataset, withoutKey: random.between(1, 12) };
  await simulation.act(`# Edit: ${statementOf(project, edited)}\ntidegate diff --key uid`, async () => {
    const files = filesOf(withDataset(project, dataset.role, edited), stage.exportUrl);
    const answer = await simulation.call('POST', '/projects/test/diff', { files, key: 'uid' });
    for (const { name, rows_before, rows_added, rows_removed, rows_after } of answer?.tables ?? [])
      expect(rows_before + rows_added - rows_removed, name).toBe(rows_after);
  });
});
