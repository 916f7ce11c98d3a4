import { checkErasures } from '../invariants.js';
import { isStored } from '../project/project.js';
import { step } from '../step.js';

/** Files are compacted and old versions removed, which changes no table. */
export default step(2, async (simulation) => {
  const { model, project } = simulation;
  await simulation.act('tidegate upkeep', async () => {
    await simulation.api.ok('POST', '/upkeep', {});
    for (const table of project.datasets.filter(isStored).map((dataset) => model.table(dataset)))
      table.isVerified = table.versions.length === 0;
    await checkErasures(simulation);
  });
});
