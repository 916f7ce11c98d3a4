import { newestByKey } from '../model/batch.js';
import { Violation } from '../model/row.js';
import { type Contents, without, withoutFiles } from '../model/table.js';
import { type Dataset, isStored, isStream, withAncestors } from '../project/project.js';
import type { Simulation } from '../simulation.js';
import { step } from '../step.js';

/** A table goes back to one of its last few versions. */
export default step(4, async (simulation, random) => {
  const dataset = random.pick(simulation.project.datasets.filter(isStored))!;
  const table = simulation.model.table(dataset);
  const numbers = [...new Set(table.versions.map(({ number }) => number))];
  const version = random.pick(numbers.slice(-4, -1));
  if (version === undefined) return;
  const force = random.chance(0.6);

  await simulation.act(
    `tidegate rewind ${dataset.name} --to ${version}${force ? ' --force' : ''} --reason bug`,
    async () => {
      const answer = await simulation.call('POST', `/tables/${dataset.name}/rewind`, { version, force, reason: 'bug' });
      if (!answer) return;
      const target = table.at(version);
      if (!force && table.contents.hasEdits && !target.hasEdits)
        throw new Violation('loss', `${dataset.name} lost an edit, and nobody had forced that`);
      const restored = isStream(dataset) ? withoutWhatLeft(simulation, dataset, version, answer.retracted) : target;
      table.commit(answer.version, {
        ...without(restored, ({ k }) => table.erased.has(k)),
        consumed: restored.consumed,
      });
    },
  );
});

/**
 * The contents of a version, without the files that were retracted or swapped since. A file that was retracted upstream may
 * leave now, as the product has `reported`, or at the next run.
 */
function withoutWhatLeft(
  { model, project }: Simulation,
  dataset: Dataset,
  version: number,
  reported: { path: string }[],
): Contents {
  const table = model.table(dataset);
  const left = table.versions.filter(({ number }) => number > version).flatMap(({ withdrawn }) => withdrawn);
  const upstream = [...withAncestors(project, [dataset])].flatMap((each) => [...model.table(each).retracted]);
  const leftNow = upstream.filter(({ name }) => reported.some(({ path }) => path.endsWith(`/${name}`)));
  const kept = withoutFiles(table.at(version), [...left, ...leftNow]);
  return dataset.kind === 'latest' ? { ...kept, rows: newestByKey(kept.consumed) } : kept;
}
