import type { Dataset } from '../project/project.js';
import { type Delivered, derived, type Row } from './row.js';
import { type Contents, EMPTY, without, withoutFiles } from './table.js';

/** All that one batch of a dataset is made from. */
export interface Inputs {
  /** What the table held, or nothing where it is built afresh. */
  before: Contents;
  /** The rows of the table that it reads. */
  source: Row[];
  rates: Row[];
  /** The files in the folder. */
  files: Delivered[];
  isRetracted: (file: Delivered) => boolean;
  /** The keys that were erased from the table. */
  erased: ReadonlySet<number>;
  run: { id: string; date: string };
}

export interface Batch {
  /** What stays of the table's contents. */
  base: Contents;
  /** The rows that its rules judge. */
  rows: Row[];
  /** For a validation table: the rows that it sums up. */
  subjects?: Row[];
  /** For a stream: those of its rows that are no new delivery, since they take the place of changed ones. */
  replacements?: Row[];
}

/** What the dataset's SQL means, worked out on arrays. */
export function batchOf(dataset: Dataset, inputs: Inputs): Batch {
  const { base, rows, subjects } = readInput(dataset, inputs);
  const kept = rows.filter(({ k }) => k !== dataset.withoutKey && !inputs.erased.has(k));
  const made = dataset.kind.startsWith('priced') ? priced(dataset, kept, inputs.rates) : kept;
  const isKnown = ({ file, loadedIn }: Row) =>
    inputs.before.consumed.some((row) => row.file === file && row.loadedIn === loadedIn);
  return { base, rows: made, subjects, replacements: made.filter(isKnown) };
}

function readInput(dataset: Dataset, inputs: Inputs): Batch {
  const { source, rates, files, run } = inputs;
  switch (dataset.kind) {
    case 'loader':
      return load(dataset, inputs);
    case 'whole':
      return { base: EMPTY, rows: files.filter((file) => !inputs.isRetracted(file)).flatMap(({ rows }) => rows) };
    case 'rates':
      return { base: EMPTY, rows: rates };
    case 'stream':
    case 'priced_stream':
    case 'latest':
      return follow(inputs);
    case 'daily': {
      const isOfDate = ({ day }: Row) => day === run.date;
      return { base: without(inputs.before, isOfDate), rows: source.filter(isOfDate) };
    }
    case 'lowest':
      return lowest(source);
    case 'lowest_of_day':
      return lowest(source.filter(({ day }) => day === run.date));
    case 'sums':
      return { base: EMPTY, rows: sums(source) };
    default:
      return { base: EMPTY, rows: source };
  }
}

function load({ onChange }: Dataset, { before, files, isRetracted }: Inputs): Batch {
  const fresh = files.filter((file) => !before.loaded.includes(file) && !isRetracted(file));
  const isSwapped = ({ name }: Delivered) => onChange === 'replace' && fresh.some((file) => file.name === name);
  const kept = withoutFiles(
    before,
    before.loaded.filter((file) => isRetracted(file) || isSwapped(file)),
  );
  return {
    base: { ...kept, loaded: [...kept.loaded, ...fresh], everLoaded: [...kept.everLoaded, ...fresh] },
    rows: fresh.flatMap(({ rows }) => rows),
  };
}

/** A stream takes out what has left its source, and takes in what is new there. */
function follow({ before, source }: Inputs): Batch {
  const gone = new Set(before.consumed.filter((row) => !source.includes(row)).map(({ uid }) => uid));
  const base = { ...without(before, ({ uid }) => gone.has(uid)), consumed: source };
  return { base, rows: source.filter((row) => !before.consumed.includes(row)) };
}

function priced({ role }: Dataset, rows: Row[], rates: Row[]): Row[] {
  return rows.flatMap((row) =>
    rates.map((rate) =>
      derived(row, `${role}(${row.id}, ${rate.id})`, [row, rate], { amount: row.amount * rate.amount + 0 }),
    ),
  );
}

const total = (values: Pick<Row, 'uid' | 'k' | 'amount'>, sources: Row[]) =>
  derived({ ...values, day: '', id: '', madeOf: [] }, 'a total', sources);

function lowest(subjects: Row[]): Batch {
  const amount = subjects.length > 0 ? Math.min(...subjects.map((row) => row.amount)) : 0;
  return { base: EMPTY, rows: [total({ uid: 0, k: 0, amount }, subjects)], subjects };
}

function sums(rows: Row[]): Row[] {
  return [...new Set(rows.map(({ k }) => k))].map((k) => {
    const group = rows.filter((row) => row.k === k);
    return total({ uid: group.length, k, amount: group.reduce((sum, { amount }) => sum + amount, 0) }, group);
  });
}

/** The rows that AUTO CDC makes of its events. */
export function newestByKey(events: readonly Row[]): Row[] {
  const newest = new Map(events.toSorted((a, b) => a.uid - b.uid).map((event) => [event.k, event]));
  return [...newest.values()].map((event) => derived(event, `latest(${event.id})`, [event]));
}
