import { type Dataset, isStream, type RuleName } from '../project/project.js';
import type { Batch } from './batch.js';
import { isBad, type Row, valuesOf } from './row.js';

type Breaks = (rows: readonly Row[], isWaived: (row: Row) => boolean) => boolean;

const open = (rows: readonly Row[], isWaived: (row: Row) => boolean) =>
  rows.filter((row) => isBad(row) && !isWaived(row));
const isInDebt = (rows: readonly Row[]) => rows.reduce((sum, { amount }) => sum + amount, 0) < 0;
const isOverShare: Breaks = (rows, isWaived) => open(rows, isWaived).length * 100 > rows.length * 40;

/** For each rule that can fail: whether some rows, judged by themselves, break it. */
const BREAKS: Partial<Record<RuleName, Breaks>> = {
  fail: (rows, isWaived) => open(rows, isWaived).length > 0,
  share: isOverShare,
  drop_share: isOverShare,
  count: (rows, isWaived) => open(rows, isWaived).length > 1,
  average: (rows, isWaived) => isInDebt(rows) && !rows.every(isWaived),
  relative: (rows, isWaived) => isInDebt(rows) && open(rows, isWaived).length > 0,
  at_least: (rows) => rows.length < 2,
};

export const canFail = ({ rule }: Dataset) => rule !== undefined && rule in BREAKS;

/** The rules for which it is plain which rows a waiver would send to quarantine. */
export const canQuarantine = ({ rule, kind }: Dataset) =>
  ['fail', 'share', 'drop_share', 'count'].includes(rule ?? '') && !kind.startsWith('lowest');

/** Rows that came to a stream's rule together. */
interface Delivery {
  run: string;
  rows: Row[];
  /** The rule that it broke when it was last judged. */
  broke?: RuleName;
  isOfReplacements?: boolean;
}

interface Failure {
  rule: RuleName;
  values: Set<string>;
  /** The versions that the table had made by then. */
  commits: number;
}

interface Waiver extends Failure {
  run: string;
  rows: 'accept' | 'quarantine';
}

/** What one dataset's rule has rejected, and what people have said about that. It follows the dataset through renames. */
export class Judge {
  /** The ids of the rows that must not be readable behind the dataset. */
  readonly rejected = new Set<string>();
  private readonly passed = new Set<string>();
  private waiting: Delivery[] = [];
  /** Deliveries that were committed with a waiver that decided which of their rows the table has. */
  private waived: Delivery[] = [];
  /** Rejected files that were retracted or removed. */
  private withdrawn: Pick<Delivery, 'rows'>[] = [];
  private readonly failures = new Map<string, Failure>();
  private waivers: Waiver[] = [];
  private commits = 0;

  /** Records a failed batch. `isPublished` tells the rows that were readable before anything rejected them. */
  fail(dataset: Dataset, batch: Batch, run: string, isAfresh: boolean, isPublished: (row: Row) => boolean): void {
    const deliveries = this.judge(dataset, batch, run, isAfresh, true);
    for (const { rows } of deliveries.filter(({ broke }) => broke)) {
      const offenders = dataset.rule === 'at_least' ? rows : (batch.subjects ?? rows).filter(isBad);
      for (const row of offenders) if (!this.passed.has(row.id) && !isPublished(row)) this.rejected.add(row.id);
    }
    this.noteWithdrawn(batch);
    if (isStream(dataset))
      this.waiting = deliveries.filter(({ rows, isOfReplacements }) => !isOfReplacements && !this.wasWaived(rows));
    const rows = deliveries.flatMap((delivery) => (delivery.broke || !isStream(dataset) ? delivery.rows : []));
    const values = new Set((dataset.rule === 'average' ? rows : rows.filter(isBad)).map(valuesOf));
    this.failures.set(run, { rule: dataset.rule!, values, commits: this.commits });
  }

  /** Records a committed batch, and returns whether it should have failed. `input` is all that its source had. */
  pass(dataset: Dataset, batch: Batch, input: readonly Row[], run: string, isAfresh: boolean): boolean {
    const deliveries = this.judge(dataset, batch, run, isAfresh, false);
    const isQuarantined = (row: Row) => this.waiverOf(dataset, row)?.rows === 'quarantine';
    const hasWaiver = this.inForce(dataset).length > 0;
    const judged = batch.subjects ? (hasWaiver ? input : batch.subjects) : undefined;
    for (const { rows } of deliveries.filter(({ broke }) => !broke))
      for (const row of judged ?? rows) if (!isQuarantined(row)) this.rejected.delete(row.id);
    for (const row of batch.subjects ? input : batch.rows) if (!this.rejected.has(row.id)) this.passed.add(row.id);

    const isSpared = (row: Row) => dataset.rule === 'drop_share' && this.waiverOf(dataset, row) !== undefined;
    const withWaiver = deliveries.filter(({ rows }) => rows.some((row) => isQuarantined(row) || isSpared(row)));
    this.waived = [...(isAfresh ? [] : this.waived), ...withWaiver];
    this.noteWithdrawn(batch);
    this.waiting = [];
    return deliveries.some(({ broke }) => broke);
  }

  /** A stream's waivers are spent by its next version. */
  noteVersion(): void {
    this.commits++;
  }

  waive(run: string, rows: Waiver['rows']): void {
    const failure = this.failures.get(run);
    if (failure) this.waivers.unshift({ ...failure, run, rows });
  }

  waiverOf(dataset: Dataset, row: Row): Waiver | undefined {
    // The failure that a validation table reports can be that of another date, so its waiver may be for any row.
    return this.inForce(dataset).find(({ values }) => dataset.kind === 'lowest_of_day' || values.has(valuesOf(row)));
  }

  /** Waivers belong to a table's name. With `isForced`, the user has said that its rejections may go. */
  rename(dataset: Dataset, isForced: boolean): void {
    this.waivers = [];
    this.withdrawn = [];
    this.failures.clear();
    if (isForced || !['share', 'average', 'relative'].includes(dataset.rule ?? '')) this.waived = [];
    if (!isForced) return;
    this.waiting = [];
    this.rejected.clear();
  }

  private inForce(dataset: Dataset): Waiver[] {
    return this.waivers.filter(
      ({ rule, commits }) => rule === dataset.rule && (!isStream(dataset) || commits === this.commits),
    );
  }

  private noteWithdrawn(batch: Batch): void {
    const isAway = (row: Row) => !batch.rows.some(({ file }) => file?.name === row.file?.name);
    const rejected = [...this.withdrawn, ...this.waiting.filter(({ broke }) => broke)];
    this.withdrawn = rejected.map(({ rows }) => ({ rows: rows.filter(isAway) }));
  }

  private wasWaived(rows: readonly Row[]): boolean {
    return this.waived.some((delivery) => delivery.rows.some(({ file }) => file === rows[0]?.file));
  }

  private judge(dataset: Dataset, batch: Batch, run: string, isAfresh: boolean, hasFailed: boolean): Delivery[] {
    const rule = dataset.rule!;
    const waivers = this.inForce(dataset);
    const { replacements = [] } = batch;
    const delivered = batch.rows.filter((row) => !replacements.includes(row));
    const isWaived = (row: Row) => this.waiverOf(dataset, row) !== undefined;
    const deliveries = isStream(dataset)
      ? this.divide(delivered, run, isAfresh, waivers.length > 0)
      : [{ run, rows: batch.rows }];
    const breaks = ({ rows, broke }: Delivery) => {
      if (rule !== 'at_least') return BREAKS[rule]!(rows, isWaived);
      const isJudgedAlone = broke === rule || (hasFailed && delivered.length < 2);
      return isJudgedAlone && rows.length < 2 && !waivers.some((waiver) => waiver.run === run);
    };
    const judged = deliveries.map((delivery) => ({ ...delivery, broke: breaks(delivery) ? rule : undefined }));
    // What a share makes of replacements depends on the whole table. The model leaves that to the product.
    const breaksCount = (rule === 'fail' || rule === 'count') && BREAKS[rule]!(replacements, isWaived);
    return [...judged, { run, rows: replacements, broke: breaksCount ? rule : undefined, isOfReplacements: true }];
  }

  /** Each row goes with the delivery that had its file, or that file before it was mended. A repair's late files join its own. */
  private divide(rows: readonly Row[], run: string, isAfresh: boolean, hasWaiver: boolean): Delivery[] {
    const earlier = [
      ...(isAfresh ? this.waived : []),
      ...this.withdrawn.map(({ rows }) => ({ run, rows })),
      ...this.waiting,
    ];
    const present = new Set(rows.map(({ file }) => file));
    const deliveryOf = (row: Row) =>
      earlier.find((each) => each.rows.some(({ file }) => file === row.file)) ??
      earlier.findLast((each) => each.rows.some(({ file }) => file?.name === row.file?.name && !present.has(file))) ??
      this.waiting.find(
        (each) => each.run === run && each.broke && row.file?.loads.every((load) => load.run === run) && !hasWaiver,
      );
    const deliveries = earlier.map((each) => ({ ...each, rows: rows.filter((row) => deliveryOf(row) === each) }));
    const rest = { run, rows: rows.filter((row) => !deliveryOf(row)) };
    return [...deliveries, rest].filter((delivery) => delivery.rows.length > 0);
  }
}
