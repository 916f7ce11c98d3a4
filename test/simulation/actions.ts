import { derived, isBad } from './model/row.js';
import { withoutFiles } from './model/table.js';
import type { Dataset } from './project/project.js';
import type { Random } from './random.js';
import { shortName, type Simulation } from './simulation.js';

// What several kinds of step have in common.

const KEYS = 12;

export const goodAmounts = (random: Random) =>
  Array.from({ length: random.between(1, 3) }, () => random.between(10, 19));
export const badAmounts = (random: Random) =>
  Array.from({ length: random.between(1, 2) }, () => random.between(-9, -2));

/** Keys repeat between files, so that AUTO CDC has rows to change. */
export function rowsWith(simulation: Simulation, random: Random, amounts: number[], daysAgo = 0) {
  return simulation.newRows(amounts, random.between(1, KEYS), simulation.dateOf(daysAgo));
}

export function deliverNew(simulation: Simulation, random: Random, amounts: number[], daysAgo = 0) {
  const rows = rowsWith(simulation, random, amounts, daysAgo);
  return simulation.deliver(`${rows[0]!.uid}.csv`, rows);
}

/** The files in the folder, or only those with bad rows if there are any, since those are the ones that people mend. */
export function pickFile({ model }: Simulation, random: Random) {
  const all = [...model.files.values()];
  return (random.chance(0.7) ? random.pick(all.filter(({ rows }) => rows.some(isBad))) : undefined) ?? random.pick(all);
}

/** With `loadedIn`, it takes out only what that version loaded. */
export function retract(simulation: Simulation, dataset: Dataset, name: string, loadedIn?: number): Promise<void> {
  const file = `${dataset.folder}/${name}`;
  const flags = loadedIn === undefined ? `--file ${file}` : `--file ${file} --loaded-in ${loadedIn}`;
  return simulation.act(`tidegate retract ${dataset.name} ${flags} --reason bad`, async () => {
    const answer = await simulation.call('POST', `/tables/${dataset.name}/retract`, {
      file,
      loaded_in: loadedIn,
      reason: 'bad',
    });
    if (!answer) return;
    const table = simulation.model.table(dataset);
    const ofFile = table.contents.everLoaded.filter((each) => each.name === name);
    const loads =
      loadedIn === undefined
        ? ofFile
        : table
            .at(loadedIn)
            .everLoaded.filter((each) => each.name === name)
            .slice(-1);
    for (const load of loads) table.retracted.add(load);
    table.commit(answer.version, withoutFiles(table.contents, loads), loads);
  });
}

/** The names of the datasets whose rules have failed the run. */
export function brokenDatasets(run): string[] {
  const flows = run.tasks.filter(({ state }) => state === 'FAILED').flatMap((task) => task.flows);
  const broken = flows.filter(({ expectations }) => expectations.some(({ status }) => status === 'failed'));
  return broken.map(({ dataset }) => shortName(dataset));
}

/** One of the failed runs, and most often the last. */
export function pickFailedRun({ runs }: Simulation, random: Random) {
  const failed = runs.filter(({ state }) => state === 'FAILED');
  return random.chance(0.6) ? failed.at(-1) : random.pick(failed);
}

/** Gives the rows with these uids another amount or, without one, deletes them. */
export function correct(simulation: Simulation, dataset: Dataset, uids: number[], amount?: number): Promise<void> {
  const where = `uid IN (${uids.join(', ')})`;
  const flag = amount === undefined ? '--delete' : `--set amount=${amount}`;
  return simulation.act(
    `tidegate correct ${dataset.name} --where '${where}' ${flag} --force --reason wrong`,
    async () => {
      const edit = amount === undefined ? { delete: true } : { set: { amount: String(amount) } };
      const request = { where, ...edit, force: true, reason: 'wrong' };
      const answer = await simulation.call('POST', `/tables/${dataset.name}/correct`, request);
      if (!answer) return;
      const table = simulation.model.table(dataset);
      const rows = table.contents.rows.flatMap((row) => {
        if (!uids.includes(row.uid) || row.amount === amount) return row;
        const id = `corrected(${row.id}, ${answer.version})`;
        return amount === undefined ? [] : derived(row, id, [], { amount, isCorrected: true });
      });
      table.commit(answer.version, {
        ...table.contents,
        rows,
        hasEdits: table.contents.hasEdits || answer.version !== null,
      });
    },
  );
}
