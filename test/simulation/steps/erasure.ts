import { Violation } from '../model/row.js';
import { without } from '../model/table.js';
import { isStream } from '../project/project.js';
import { step } from '../step.js';

/** All rows with one key are erased from a stream. `checkErasures` looks for what is left of them. */
export default step(2, async (simulation, random) => {
  const { model, project } = simulation;
  const dataset = random.pick(project.datasets.filter((each) => isStream(each) && each.kind !== 'skipper'));
  const key = dataset && random.pick(model.table(dataset).contents.rows)?.k;
  if (!dataset || key === undefined) return;

  await simulation.act(`tidegate erase ${dataset.name} --column k --value ${key} --force --reason asked`, async () => {
    const request = { column: 'k', values: [key], force: true, reason: 'asked' };
    const answer = await simulation.call('POST', `/tables/${dataset.name}/erase`, request);
    if (!answer) throw new Violation('no way out', `Nothing can be erased from ${dataset.name}`);
    const table = model.table(dataset);
    table.erased.add(key);
    const { consumed } = table.contents;
    table.commit(answer.version, { ...without(table.contents, ({ k }) => k === key), consumed });
    simulation.erasures.push({ id: answer.id, role: dataset.role, key });
  });
});
