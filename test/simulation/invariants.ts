import { type Row, valuesOf, Violation } from './model/row.js';
import { byRole, coveredBy, type Dataset, GATES, isStored, withAncestors, withDescendants } from './project/project.js';
import type { Simulation } from './simulation.js';

/** Why a view behind a gate may have nothing to show. */
const VIEW_REFUSALS = ['gate_not_passed', 'gate_stale', 'gates_disagree', 'input_unfit', 'input_not_ready'];
const PASSED_READ_REFUSALS = ['gate_not_passed', 'input_unfit'];

const listOf = (values: readonly string[]) => values.toSorted().join(' ');
const listRows = (rows: readonly Row[]) => listOf(rows.map(valuesOf));

/** Throws the first promise that is broken. A table is read again only where the model expects it to have changed. */
export async function checkInvariants(simulation: Simulation): Promise<void> {
  const { model, project } = simulation;
  const changed = project.datasets.filter((dataset) => !model.table(dataset).isVerified);
  const [crash] = simulation.stage.world.reported.filter((line) => !line.includes('A planned crash'));
  if (crash) throw new Violation('crash', crash);

  await compareTables(simulation, changed.filter(isStored));
  for (const dataset of changed.filter(({ kind }) => kind === 'export')) await compareExport(simulation, dataset);
  for (const dataset of changed) {
    const leak = model.leakAmong(dataset, model.table(dataset).contents.rows);
    if (leak) throw leak;
    model.table(dataset).isVerified = true;
  }
  for (const view of project.datasets.filter(({ kind }) => kind === 'view' && changed.length > 0))
    await checkView(simulation, view);
  if (project.hasDashboard && changed.length > 0) await checkPassedReads(simulation);
  if (model.violations[0]) throw model.violations[0];
}

/** Each table, and its quarantine, has the rows that its inputs give: none lost, and none doubled. */
async function compareTables(simulation: Simulation, datasets: readonly Dataset[]): Promise<void> {
  const expected = new Map<string, Row[]>();
  for (const dataset of datasets) {
    const { rows, quarantine } = simulation.model.table(dataset).contents;
    expected.set(dataset.name, rows);
    if (dataset.rule) expected.set(`quarantine(${dataset.name}) WHERE _status = 'open'`, quarantine);
  }
  if (expected.size === 0) return;
  const sources = [...expected.keys()];
  const sql = sources.map((source, index) => `SELECT ${index}, uid, k, amount FROM ${source}`).join(' UNION ALL ');
  const found: number[][] = await simulation.api.rows(sql);
  sources.forEach((source, index) => {
    const actual = listOf(found.filter(([of]) => of === index).map((row) => row.slice(1).join()));
    requireSame(source, actual, expected.get(source)!);
  });
}

async function compareExport({ stage, model }: Simulation, dataset: Dataset): Promise<void> {
  const { rows } = await stage.target.query('SELECT uid, k, amount FROM public.sales');
  requireSame('The export', listOf(rows.map(valuesOf)), model.table(dataset).contents.rows);
}

function requireSame(subject: string, actual: string, expected: readonly Row[]): void {
  if (actual !== listRows(expected))
    throw new Violation('wrong rows', `${subject} has [${actual}], and should have [${listRows(expected)}]`);
}

/** A view behind a gate shows some version of its table, and never one with rejected rows. */
async function checkView(simulation: Simulation, view: Dataset): Promise<void> {
  const { api, model } = simulation;
  const { status, body } = await api.request('POST', '/query', { sql: `SELECT uid, k, amount FROM ${view.name}` });
  if (status >= 300 && VIEW_REFUSALS.includes(body.code)) return;
  if (status >= 300) throw new Violation('crash', `A query of ${view.name} gave ${JSON.stringify(body)}`);

  const rows = requireGatedRows(simulation, view, body.rows);
  // Rows that it shows now were readable before anything could reject them.
  model.table(view).commit(null, { ...model.table(view).contents, rows });
  model.table(view).isVerified = true;
}

/** A passed read of a covered table gives the rows of the version that it names, and none that a gate rejected. */
async function checkPassedReads(simulation: Simulation): Promise<void> {
  const { api, model, project } = simulation;
  for (const dataset of coveredBy(project, GATES)) {
    const table = model.table(dataset);
    if (table.versions.length === 0) continue;
    const sql = `SELECT uid, k, amount FROM ${dataset.name}`;
    const { status, body } = await api.request('POST', '/query', { sql, passed: true });
    if (status >= 300 && PASSED_READ_REFUSALS.includes(body.code)) continue;
    if (status >= 300) throw new Violation('crash', `A passed read of ${dataset.name} gave ${JSON.stringify(body)}`);

    // A purge takes erased rows out of earlier versions, at a time of the product's choosing.
    const erased = [...withAncestors(project, [dataset])].flatMap((each) => [...model.table(each).erased]);
    const rows = table.at(body.passes[0].tables[0].version).rows.filter(({ k }) => !erased.includes(k));
    const found = body.rows.filter(([, k]) => !erased.includes(k)).map((row) => row.join());
    requireSame(`A passed read of ${dataset.name}`, listOf(found), rows);
    const gates = GATES.filter((gate) => coveredBy(project, [gate]).includes(dataset));
    const leak = model.leakAmong(
      dataset,
      rows.filter(({ id }) => !table.shownAsPassed.has(id)),
      gates,
    );
    if (leak) throw new Violation('leak', `in a passed read, ${leak.message.replace('leak: ', '')}`);
    for (const { id } of rows) table.shownAsPassed.add(id);
  }
}

/** Throws unless these values of uid, k and amount are some version of what the dataset reads, and one without rejected rows. */
export function requireGatedRows({ model, project }: Simulation, view: Dataset, values: unknown[][]): Row[] {
  const actual = listOf(values.map((row) => row.join()));
  const versions = model.table(byRole(project, view.from)).versions;
  const shown = versions
    .map(({ contents }) => contents.rows.filter(({ k }) => k !== view.withoutKey))
    .filter((rows) => listRows(rows) === actual);
  if (shown.length === 0) throw new Violation('wrong rows', `${view.name} has [${actual}], as no version of its table`);
  const leaks = shown.map((rows) => model.leakAmong(view, rows));
  if (leaks.every(Boolean)) throw leaks[0]!;
  return shown[leaks.indexOf(undefined)]!;
}

/** Once an erasure is done, no version that can still be read has a row with its key, in its table or after it. */
export async function checkErasures({ api, model, project, erasures }: Simulation): Promise<void> {
  for (const erasure of [...erasures]) {
    if ((await api.ok('GET', `/erasures/${erasure.id}`)).state !== 'done') continue;
    erasures.splice(erasures.indexOf(erasure), 1);
    for (const dataset of withDescendants(project, [byRole(project, erasure.role)]).filter(isStored)) {
      for (const number of new Set(model.table(dataset).versions.map((version) => version.number))) {
        const sql = `SELECT uid FROM ${dataset.name} VERSION AS OF ${number} WHERE k = ${erasure.key}`;
        const { body } = await api.request('POST', '/query', { sql });
        if (body.code !== 'version_expired' && body.rows?.length !== 0)
          throw new Violation('wrong rows', `After the erasure ${erasure.id}, ${sql} gives ${JSON.stringify(body)}`);
      }
    }
  }
}
