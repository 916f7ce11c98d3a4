import {
  byRole,
  coveredBy,
  type Dataset,
  exportKeyOf,
  gatesBefore,
  isStream,
  parentsOf,
  pipelinesOf,
  type Project,
  withAncestors,
} from '../project/project.js';
import { type Batch, batchOf, newestByKey } from './batch.js';
import { canFail, Judge } from './judge.js';
import { type Delivered, isBad, type Row, valuesOf, Violation } from './row.js';
import { type Contents, EMPTY, Table } from './table.js';

/** What the model takes from a flow's report: whether it committed, and which versions it read and made. */
export interface Observed {
  state: string;
  version: number | null;
  rows_in: number;
  rows_written: number;
  rows_dropped: number;
  inputs: { name: string; version: number | null; after: number | null }[];
  refresh: { technique: string } | null;
  error: { code: string } | null;
}

export interface RunFacts {
  id: string;
  job: string;
  date: string;
  /** The names of the tables that are to be built afresh. */
  refreshes: readonly string[];
  isForced: boolean;
}

/** The rows that an export must send: all those of each key whose rows are not the same as before. */
function rowsOfChangedKeys(before: readonly Row[], after: readonly Row[], key: 'uid' | 'k'): Row[] {
  const rowsLike = (row: Row, rows: readonly Row[]) =>
    rows
      .filter((each) => each[key] === row[key])
      .map((each) => `${valuesOf(each)},${each.day}`)
      .sort()
      .join(';');
  return after.filter((row) => rowsLike(row, before) !== rowsLike(row, after));
}

/**
 * What the tables should hold, worked out from the files that were delivered and from what people did. It shares no code
 * with the product, and takes from it only which batches were committed, and from which versions.
 */
export class Model {
  /** By name, the files in the folder `in`. */
  readonly files = new Map<string, Delivered>();
  rates: Row[] = [];
  /** Broken promises that were seen while following a run. */
  readonly violations: Violation[] = [];
  private readonly tables = new Map<string, Table>();
  private readonly judges = new Map<string, Judge>();

  constructor(public project: Project) {}

  table({ name }: Pick<Dataset, 'name'>): Table {
    if (!this.tables.has(name)) this.tables.set(name, new Table());
    return this.tables.get(name)!;
  }

  judge({ role }: Dataset): Judge {
    if (!this.judges.has(role)) this.judges.set(role, new Judge());
    return this.judges.get(role)!;
  }

  /** The table under the name `from` becomes the one under the name `to`. */
  moveTable(from: string, to: string): void {
    const table = this.table({ name: from });
    this.tables.delete(from);
    this.tables.set(to, table);
    table.isVerified = table.versions.length === 0;
    const loads = table.versions.flatMap(({ contents }) => contents.everLoaded.flatMap((file) => file.loads));
    for (const load of loads) if (load.table === from) load.table = to;
  }

  /** The names of the tables that have a version, and that nothing defines any more. */
  abandoned(): string[] {
    const isDefined = (name: string) => this.project.datasets.some((dataset) => dataset.name === name);
    return [...this.tables].flatMap(([name, { versions }]) => (versions.length > 0 && !isDefined(name) ? name : []));
  }

  /** The datasets whose rejections this one is behind: those of the gates before it, and its own. */
  judgesOf(dataset: Dataset, gates = gatesBefore(this.project, dataset.pipeline)): Dataset[] {
    return this.project.datasets.filter((each) => canFail(each) && (each === dataset || gates.includes(each.pipeline)));
  }

  /** Follows one flow of a run. For a stream that skips changes, `observedUids` are the rows that it has now. */
  follow(dataset: Dataset, flow: Observed, run: RunFacts, observedUids?: number[]): void {
    const isRejected = flow.error?.code === 'validation_failed';
    if (flow.state !== 'SUCCESS' && !isRejected) return;
    const table = this.table(dataset);
    const isRefresh = run.refreshes.includes(dataset.name);
    const isAfresh = isRefresh || table.versions.length === 0;
    const read = (parent: Dataset | undefined) => {
      const input = flow.inputs.find(({ name }) => name === `main.default.${parent?.name}`);
      return parent && input ? this.table(parent).at(input.version!).rows : [];
    };
    const source = read(byRole(this.project, dataset.from));
    const before = isRefresh ? EMPTY : table.contents;
    const batch = observedUids
      ? this.skippingBatch(dataset, flow, before, observedUids)
      : batchOf(dataset, {
          before,
          source,
          rates: dataset.kind === 'rates' ? this.rates : read(byRole(this.project, 'rates')),
          files: [...this.files.values()],
          isRetracted: (file) => this.isRetracted(dataset, file),
          erased: table.erased,
          run,
        });

    if (isRejected) {
      const hasCause = dataset.rule === 'at_least' || [...batch.rows, ...source].some(isBad);
      if (!hasCause) this.violations.push(new Violation('wrong verdict', `${dataset.name} failed with no bad row`));
      this.judge(dataset).fail(dataset, batch, run.id, isAfresh, (row) => this.isPublished(dataset, row));
      return;
    }
    if (!(isRefresh && run.isForced)) this.requireNoLoss(dataset, isRefresh);
    this.commit(dataset, flow, batch, { source, run: run.id, job: run.job, isAfresh });
  }

  private commit(
    dataset: Dataset,
    flow: Observed,
    batch: Batch,
    of: { source: Row[]; run: string; job: string; isAfresh: boolean },
  ) {
    const table = this.table(dataset);
    const judge = this.judge(dataset);
    const dropped = batch.rows.filter((row, index) => this.isDropped(dataset, batch, row, index));
    const written = batch.rows.filter((row, index) => !this.isDropped(dataset, batch, row, index));
    const counts = [flow.rows_in, flow.rows_written, flow.rows_dropped].join();
    const sendsChanges = dataset.kind === 'export' && flow.refresh?.technique === 'slice';
    const sent = sendsChanges ? rowsOfChangedKeys(table.contents.rows, written, exportKeyOf(of.job)) : undefined;
    const expected = [(sent ?? batch.rows).length, (sent ?? written).length, dropped.length].join();
    if (counts !== expected)
      this.violations.push(
        new Violation('wrong counts', `${dataset.name} has in, written, dropped ${counts}, not ${expected}`),
      );
    if (canFail(dataset) && judge.pass(dataset, batch, of.source, of.run, of.isAfresh))
      this.violations.push(new Violation('wrong verdict', `${dataset.name} committed input that breaks its rule`));
    if (flow.version !== null) judge.noteVersion();
    const hasLoaded = flow.version !== null && dataset.folder !== undefined;
    for (const { file } of hasLoaded ? batch.rows : []) file!.loads.push({ table: dataset.name, run: of.run });

    for (const file of table.contents.everLoaded) if (this.isRetracted(dataset, file)) table.retracted.add(file);
    const { base } = batch;
    const events = base.consumed.filter(({ k }) => !table.erased.has(k));
    const rows =
      dataset.kind === 'latest'
        ? newestByKey(events)
        : [...base.rows, ...written.map((row) => ({ ...row, loadedIn: hasLoaded ? flow.version : row.loadedIn }))];
    table.commit(
      flow.version,
      { ...base, rows, quarantine: [...base.quarantine, ...dropped] },
      this.withdrawnBy(dataset, base),
    );
  }

  /** The files that a batch takes out, because its own table or one upstream has withdrawn them. */
  private withdrawnBy(dataset: Dataset, base: Contents): Delivered[] {
    const { loaded, consumed } = this.table(dataset).contents;
    if (dataset.kind === 'loader') return loaded.filter((file) => !base.loaded.includes(file));
    const upstream = [...withAncestors(this.project, parentsOf(this.project, dataset))];
    const withdrawn = upstream.flatMap((each) => this.table(each).versions.flatMap((version) => version.withdrawn));
    const has = (rows: Row[], file: Delivered) => rows.some((row) => row.file === file);
    return withdrawn.filter((file) => has(consumed, file) && !has(base.consumed, file));
  }

  private isDropped(dataset: Dataset, batch: Batch, row: Row, index: number): boolean {
    const waiver = isBad(row) ? this.judge(dataset).waiverOf(dataset, row) : undefined;
    if (waiver) return waiver.rows === 'quarantine';
    if (dataset.rule === 'unique') return batch.rows.findIndex(({ uid }) => uid === row.uid) < index;
    return (dataset.rule === 'drop' && row.amount === 0) || (dataset.rule === 'drop_share' && isBad(row));
  }

  /** Which commits such a stream skips is the product's choice. Its new rows must be ones that its source had meanwhile. */
  private skippingBatch(dataset: Dataset, flow: Observed, before: Contents, uids: number[]): Batch {
    const { version, after } = flow.inputs[0]!;
    const source = this.table(byRole(this.project, dataset.from));
    const meanwhile = source.versions.filter(({ number }) => after !== null && after < number && number <= version!);
    const candidates = [...source.at(version!).rows, ...meanwhile.flatMap(({ contents }) => contents.rows)];
    const added = [...uids];
    for (const { uid } of before.rows) if (added.includes(uid)) added.splice(added.indexOf(uid), 1);
    return { base: before, rows: added.flatMap((uid) => candidates.find((row) => row.uid === uid) ?? []) };
  }

  private requireNoLoss(dataset: Dataset, isRefresh: boolean): void {
    const { hasEdits, rows } = this.table(dataset).contents;
    const losesFiles = isRefresh && this.hasArchivedFiles(dataset);
    const isEmptied = dataset.kind === 'whole' && this.files.size === 0 && rows.length > 0;
    if (losesFiles || isEmptied || (isRefresh && hasEdits && isStream(dataset)))
      this.violations.push(new Violation('loss', `${dataset.name} lost rows, and nobody had forced that`));
  }

  /** Whether it has rows of files that are gone. */
  hasArchivedFiles(dataset: Dataset): boolean {
    const { loaded } = this.table(dataset).contents;
    return loaded.some((file) => !this.files.has(file.name) && !this.isRetracted(dataset, file));
  }

  private isPublished(judging: Dataset, { id }: Row): boolean {
    return this.project.datasets
      .filter((dataset) => this.judgesOf(dataset).includes(judging))
      .some((dataset) => this.table(dataset).contents.rows.some(({ madeOf }) => madeOf.includes(id)));
  }

  /** A retraction holds for its table, for one that takes that table's place, and for twins that a gate's readers get. */
  isRetracted(dataset: Dataset, file: Delivered): boolean {
    return [...this.tables].some(([name, { retracted }]) => {
      const other = this.project.datasets.find((each) => each.name === name);
      if (!retracted.has(file)) return false;
      if (!other) return !file.loads.some(({ table }) => table === dataset.name);
      return other === dataset || this.sharesGate(other, dataset);
    });
  }

  private sharesGate(judged: Dataset, twin: Dataset): boolean {
    const { project } = this;
    return pipelinesOf(project).some((pipeline) => {
      const readers = project.datasets.filter((each) => each.pipeline === pipeline && each.kind !== 'view');
      const read = withAncestors(
        project,
        readers.flatMap((reader) => parentsOf(project, reader)),
      );
      return read.has(twin) && withAncestors(project, coveredBy(project, gatesBefore(project, pipeline))).has(judged);
    });
  }

  /** The first of these rows that must not be readable in the dataset, or by whoever reads it behind `gates`. */
  leakAmong(dataset: Dataset, rows: readonly Row[], gates?: string[]): Violation | undefined {
    for (const judging of this.judgesOf(dataset, gates)) {
      const { rejected } = this.judge(judging);
      // A validation table gives totals and no rows, so it may count those that a waiver sent to another table's quarantine.
      const { quarantine } = this.table(judging).contents;
      const isExcused = (id: string) => dataset.kind.startsWith('lowest') && quarantine.some((row) => row.id === id);
      const row = rows.find(({ madeOf }) => madeOf.some((id) => rejected.has(id) && !isExcused(id)));
      if (row)
        return new Violation(
          'leak',
          `${dataset.name} has the row ${valuesOf(row)}, from input that ${judging.name} rejected`,
        );
    }
    return undefined;
  }
}
