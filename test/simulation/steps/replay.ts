import { derived } from '../model/row.js';
import { isStream } from '../project/project.js';
import { step } from '../step.js';

/** Quarantined rows are mended and replayed. */
export default step(4, async (simulation, random) => {
  const { model, project } = simulation;
  const hasRows = (dataset) => model.table(dataset).contents.quarantine.some(({ amount }) => amount <= 0);
  const dataset = random.pick(
    project.datasets.filter((each) => isStream(each) && each.rule !== 'unique' && hasRows(each)),
  );
  if (!dataset) return;

  await simulation.act(`tidegate quarantine replay ${dataset.name} --where 'amount <= 0' --set amount=7`, async () => {
    const request = { where: 'amount <= 0', set: { amount: '7' } };
    const answer = await simulation.call('POST', `/tables/${dataset.name}/quarantine/replay`, request);
    if (!answer) return;
    const table = model.table(dataset);
    const { rows, quarantine } = table.contents;
    const replayed = quarantine
      .filter(({ amount }) => amount <= 0)
      .map((row) => derived(row, `mended(${row.id})`, [], { amount: 7 }));
    const left = quarantine.filter(({ amount }) => amount > 0);
    table.commit(answer.version, {
      ...table.contents,
      rows: [...rows, ...replayed],
      quarantine: left,
      hasEdits: true,
    });
  });
});
