import { brokenDatasets, correct, deliverNew, goodAmounts, retract } from './actions.js';
import { isBad, Violation } from './model/row.js';
import { isCorrectable } from './project/project.js';
import type { Random } from './random.js';
import { shortName, type Simulation } from './simulation.js';

/** One failure can hide another, as when each of several streams needs its own refresh. */
const MOST_ROUNDS = 20;

/** Does what the last run's failure advises, and what the next failure does, until a run is green. */
export async function followAdvice(simulation: Simulation, random: Random): Promise<void> {
  let mends = random.chance(0.6);
  for (let round = 0; simulation.lastRun.state !== 'SUCCESS'; round++) {
    const run = simulation.lastRun;
    const { error } = run.tasks.find(({ state }) => state === 'FAILED');
    if (round === MOST_ROUNDS) throw new Violation('no way out', `Its advice leads in circles: ${error.message}`);

    if (error.code === 'validation_failed' && mends) {
      mends = false;
      await mendInput(simulation);
      await simulation.repair(run.id);
      if (await backfillStaleTables(simulation)) await simulation.run('nightly');
      requireMended(simulation, run);
    } else await takeAdvice(simulation, random, run, error);
  }
}

/** Runs the backfill that each table's health names, and says whether there was any. */
async function backfillStaleTables(simulation: Simulation): Promise<boolean> {
  const { items } = await simulation.api.ok('GET', '/quality/health');
  const dates = items
    .flatMap(({ backfill_command }) => /--from (\S+) --to (\S+)/.exec(backfill_command ?? '')?.slice(1) ?? [])
    .sort();
  if (dates.length > 0) await simulation.backfill('nightly', dates[0], dates.at(-1));
  return dates.length > 0;
}

/** With no bad row left anywhere, only a short delivery can still fail, once the run has loaded the mend. */
function requireMended({ lastRun, project }: Simulation, run): void {
  const isWholeJob = run.job === 'nightly' && run.only === null;
  const failing = project.datasets.find(
    ({ name, rule }) => brokenDatasets(lastRun).includes(name) && rule !== 'at_least',
  );
  // What a stream has made of a bad rate, or copied from a bad event, takes a refresh or a waiver.
  const keepsBadRows = project.datasets.some(({ kind }) => kind === 'priced_stream' || kind === 'skipper');
  if (failing && isWholeJob && !keepsBadRows)
    throw new Violation('no way out', `${failing.name} still fails, although all bad input was taken out`);
}

async function takeAdvice(simulation: Simulation, random: Random, run, error): Promise<unknown> {
  const isDefined = (name: string) => simulation.project.datasets.some((dataset) => dataset.name === name);
  const broken = brokenDatasets(run);
  const tables: string[] = error.full_refresh?.map(shortName) ?? [];
  // Advice that is about a table's former name is renewed by a repair.
  if (![...broken, ...tables, ...(error.retract ? [shortName(error.retract.table)] : [])].every(isDefined))
    return simulation.repair(run.id);

  if (broken.length > 0)
    return simulation.repair(run.id, { waive: broken.map((name) => ({ rule: `${name}.ok`, rows: 'accept' })) });
  if (error.code === 'no_input_files') {
    await deliverNew(simulation, random, goodAmounts(random));
    return simulation.repair(run.id);
  }
  if (error.code === 'repeated_key') {
    await removeRepeatedRows(simulation);
    return simulation.repair(run.id);
  }
  const isOfOwnTables = error.code !== 'input_unfit' && (error.job ?? run.job) === run.job;
  if (tables.length > 0 && isOfOwnTables && run.waivers.length > 0)
    return simulation.repair(run.id, { full_refresh: tables, force: error.needs_force });
  if (tables.length > 0)
    return simulation.run(error.job ?? run.job, { full_refresh: tables, force: error.needs_force });
  if (error.backfill) {
    await simulation.backfill(error.backfill.job, error.backfill.from, error.backfill.to);
    return simulation.run('nightly');
  }
  if (error.retract) {
    const dataset = simulation.project.datasets.find(({ name }) => name === shortName(error.retract.table))!;
    await retract(simulation, dataset, error.retract.file.split('/').at(-1), error.retract.loaded_in);
    return simulation.repair(run.id);
  }

  const file = /Mend or remove \w+\/(\S+),/.exec(error.message)?.[1];
  if (file && simulation.model.files.has(file)) await simulation.remove(file);
  const job = /tidegate run (\w+)/.exec(error.message)?.[1];
  if (job) return simulation.run(job);
  if (/Repair the run|A planned crash/.test(error.message)) return simulation.repair(run.id);
  if (error.message.includes('retract the files of those rows'))
    return mendInput(simulation).then(() => simulation.run('nightly'));
  throw new Violation('no way out', `${error.code} gives no advice: ${error.message}`);
}

/** Sends each file that has a row twice again, with that row once. */
async function removeRepeatedRows(simulation: Simulation): Promise<void> {
  for (const { name, rows } of [...simulation.model.files.values()]) {
    const distinct = rows.filter(({ uid }, index) => rows.findIndex((row) => row.uid === uid) === index);
    if (distinct.length < rows.length) await simulation.deliver(name, distinct);
  }
}

/** Takes every bad file out of the tables that loaded it and out of the folder, and puts the rate right. */
async function mendInput(simulation: Simulation): Promise<void> {
  const { model, project } = simulation;
  for (const dataset of project.datasets.filter(({ kind }) => kind === 'loader')) {
    const bad = model.table(dataset).contents.loaded.filter(({ rows }) => rows.some(isBad));
    for (const name of new Set(bad.map((file) => file.name))) await retract(simulation, dataset, name);
  }
  for (const { name, rows } of [...model.files.values()]) if (rows.some(isBad)) await simulation.remove(name);
  for (const dataset of project.datasets.filter(isCorrectable)) {
    const miscorrected = model.table(dataset).contents.rows.filter((row) => row.isCorrected && isBad(row));
    if (miscorrected.length > 0)
      await correct(
        simulation,
        dataset,
        miscorrected.map(({ uid }) => uid),
        7,
      );
  }
  if (model.rates.some(isBad)) await simulation.setRate(1);
}
