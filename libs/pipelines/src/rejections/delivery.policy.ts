import type { DeliveryCounts, DeliveryRows } from '@tidegate/engine';
import type { Rule } from '@tidegate/rules';
import { contentKey, type FileContent, type JudgedRun, type Rejection } from './rejection.js';

/** The most deliveries that a batch is judged in. Each further one is merged into the newest that has the same state. */
export const MAX_DELIVERIES = 50;

/** A source file that has rows in a batch. */
export interface BatchFile extends FileContent {
  origin: string;
  /** Whether no run but the one that is being judged has ever loaded the file. A refresh makes no file new. */
  isFromThisRun: boolean;
}

/** Where the rows of a stream's batch come from. */
export interface BatchContents {
  files: BatchFile[];
  /** Whether some rows come from no file, as those of a database do. */
  hasUntracedRows: boolean;
  /** Whether the batch takes out the rows of some file. */
  hasRetractions: boolean;
}

/** A part of a stream's batch that is judged by itself. */
export interface Delivery {
  /** The rejection that is on record for this delivery. New input has none. */
  earlier: Rejection | undefined;
  /** Whether the run that is being judged brought the delivery. */
  isOwn: boolean;
  /** The delivery's files. With null, the delivery is all the rows that the others don't take, whether old or new. */
  files: BatchFile[] | null;
  /** Set for the rows that replace changed ones: the number of rows that the table had, which is what they are a share of. */
  replacesAmong?: number;
}

/** A delivery with its verdict. */
export interface JudgedDelivery extends Delivery, DeliveryCounts {
  broken: Rule[];
  /** The rules for which a waiver sent some of the delivery's rows to quarantine. */
  quarantinedFor: Rule[];
  /** Whether a waiver let in some rows that a rule would have dropped. */
  hasSparedRows: boolean;
}

/** The one delivery of a batch that is not divided. */
export const WHOLE_BATCH: Delivery = { earlier: undefined, isOwn: true, files: null };

/** The rows of a batch that replace changed ones, in a table of so many rows. They come before the other deliveries. */
export const replacementsAmong = (rows: number): Delivery => ({
  earlier: undefined,
  isOwn: true,
  files: [],
  replacesAmong: rows,
});

/**
 * Splits a batch into the deliveries that are on record, and the rest, which comes last.
 * With `takesLateFiles`, what this run loads now joins what it brought before, which is how a repair mends a count.
 */
export function divideBatch(
  standing: readonly Rejection[],
  contents: BatchContents,
  runId: string,
  takesLateFiles: boolean,
): Delivery[] {
  const owners = findOwners(standing, contents.files);
  const own = standing.find(({ run_id, state, files }) => run_id === runId && state === 'rejected' && files);
  if (own && takesLateFiles) {
    const lateFiles = contents.files.filter((file) => file.isFromThisRun && !owners.has(file));
    for (const file of lateFiles) owners.set(file, own);
  }

  const deliveries: Delivery[] = [];
  for (const earlier of standing) {
    const files = contents.files.filter((file) => owners.get(file) === earlier);
    if (files.length === 0) continue;
    const isOwn = earlier.run_id === runId || earlier.state === 'withdrawn';
    deliveries.push({ earlier, isOwn, files });
  }

  // A rejection without files can't be told from later rows, so it takes all the rest. Where all rows come from files,
  // such a rejection is from before rejections were recorded, and a retraction answers it.
  const inseparable = standing.find(({ files }) => files === null);
  const isAnswered = contents.hasRetractions && !contents.hasUntracedRows;
  if (inseparable && !isAnswered) {
    return [...deliveries, { earlier: inseparable, isOwn: inseparable.run_id === runId, files: null }];
  }
  const rest = contents.files.filter((file) => !owners.has(file));
  return [...deliveries, { earlier: undefined, isOwn: true, files: contents.hasUntracedRows ? null : rest }];
}

/**
 * Finds the rejection that each file belongs to. A file is known by its name and content, else by its content (it was
 * moved), else by its name (it was mended).
 */
function findOwners(standing: readonly Rejection[], files: readonly BatchFile[]): Map<BatchFile, Rejection> {
  const owners = new Map<BatchFile, Rejection>();
  const keys = [contentKey, ({ sha256 }: FileContent) => sha256, ({ path }: FileContent) => path];
  let sought = standing.flatMap((rejection) => (rejection.files ?? []).map((file) => ({ rejection, file })));
  for (const keyOf of keys) {
    const byKey = new Map(sought.map(({ rejection, file }) => [keyOf(file), rejection]));
    const matched = new Set<string>();
    for (const file of files) {
      const rejection = byKey.get(keyOf(file));
      if (!rejection || owners.has(file)) continue;
      owners.set(file, rejection);
      matched.add(keyOf(file));
    }
    sought = sought.filter(({ file }) => !matched.has(keyOf(file)));
  }
  return owners;
}

/** How many of a delivery's rows may count in favour of a rule that it has broken. */
export function rowsInFavour({ earlier, isOwn, files }: Delivery, rowsIn: number): number {
  if (files || !earlier) return rowsIn;
  const lateRows = isOwn ? Math.max(rowsIn - earlier.rows_seen, 0) : 0;
  return Math.min(rowsIn, earlier.rows + lateRows);
}

/** The delivery as the engine takes it. `brokenRules` are the names of the rules that it broke before. */
export function rowsOf(
  { earlier, isOwn, files, replacesAmong }: Delivery,
  brokenRules: readonly string[],
): DeliveryRows {
  if (replacesAmong !== undefined) return { origins: [], isOfReplacements: true };
  if (files) return { origins: files.map(({ origin }) => origin) };
  const hasOnlyOwnRows = isOwn && earlier?.rows === earlier?.rows_seen;
  if (!earlier || hasOnlyOwnRows || brokenRules.length === 0) return { origins: [] };
  return { origins: [], brokenAbove: { rows: earlier.rows, rules: brokenRules } };
}

/** The rejections that stand once a stream's batch has failed. `keepsVerdict` picks those that this batch can't answer. */
export function afterFailure(
  standing: readonly Rejection[],
  deliveries: readonly JudgedDelivery[],
  judgedRun: JudgedRun,
  keepsVerdict: (rejection: Rejection) => boolean,
): Rejection[] {
  const after = standing.filter(({ state }) => state === 'waived');
  for (const delivery of deliveries) {
    const { earlier, broken, rowsIn } = delivery;
    if (earlier?.state === 'waived') continue;
    const state = broken.length > 0 ? 'rejected' : 'held';
    const rejection = toRejection(delivery, state, broken, judgedRun);
    if (earlier?.state === 'rejected' && keepsVerdict(earlier)) {
      after.push({ ...earlier, files: rejection.files, rows_seen: Math.max(earlier.rows_seen, rowsIn) });
    } else if (rowsIn > 0 && (rejection.files?.length || state === 'rejected')) {
      addWithinLimit(after, rejection);
    }
  }
  return after;
}

/**
 * The rejections that stand once a stream's batch is committed: the deliveries in which a waiver decided what the table
 * has.
 */
export function afterCommit(
  standing: readonly Rejection[],
  deliveries: readonly JudgedDelivery[],
  judgedRun: JudgedRun,
): Rejection[] {
  const judgedAgain = new Set(deliveries.map(({ earlier }) => earlier));
  const after = standing.filter((rejection) => rejection.state === 'waived' && !judgedAgain.has(rejection));
  for (const delivery of deliveries) {
    const rules = delivery.quarantinedFor;
    const dependsOnWaiver = rules.length > 0 || delivery.hasSparedRows;
    if (delivery.files && dependsOnWaiver) addWithinLimit(after, toRejection(delivery, 'waived', rules, judgedRun));
  }
  return after;
}

/**
 * The rejected files that a batch didn't have, under their names or any other. They stay on record in case they come
 * back.
 */
export function withdrawnFiles(standing: readonly Rejection[], deliveries: readonly Delivery[]): Rejection[] {
  const batchFiles = deliveries.flatMap(({ files }) => files ?? []);
  const present = new Set(batchFiles.flatMap(({ path, sha256 }) => [path, sha256]));
  const withdrawn: Rejection[] = [];
  for (const rejection of standing) {
    if (rejection.state !== 'rejected' && rejection.state !== 'withdrawn') continue;
    const files = (rejection.files ?? []).filter(({ path, sha256 }) => !present.has(path) && !present.has(sha256));
    if (files.length > 0) addWithinLimit(withdrawn, { ...rejection, state: 'withdrawn', rules: [], files });
  }
  return withdrawn;
}

/** Whether a row that breaks the rule could get into the table, if it came among enough good ones. */
export function canBeDiluted(rule: Rule): boolean {
  return readsBatch(rule) || (rule.action === 'warn' && rule.failAbove?.unit === 'percent');
}

/** Whether the rule has a subquery on `stream`, so that a row's verdict depends on the other rows. */
export const readsBatch = ({ test }: Rule) => 'readsBatch' in test && test.readsBatch;

/** The run that brought a delivery. A withdrawn file that comes back counts as brought by the run that is being judged. */
export function broughtBy({ earlier }: Delivery, judgedRun: JudgedRun): JudgedRun {
  return !earlier || earlier.state === 'withdrawn' ? judgedRun : earlier;
}

function toRejection(
  delivery: JudgedDelivery,
  state: Rejection['state'],
  rules: readonly Rule[],
  judgedRun: JudgedRun,
): Rejection {
  const { run_id, run_date } = broughtBy(delivery, judgedRun);
  return {
    run_id,
    run_date,
    state,
    rules: rules.map(({ name, text }) => ({ name, condition: text })),
    files: delivery.files?.map(({ path, sha256 }) => ({ path, sha256 })) ?? null,
    rows: rowsInFavour(delivery, delivery.rowsIn),
    rows_seen: delivery.rowsIn,
    arrivals: [],
  };
}

/**
 * Adds a rejection to the list. At `MAX_DELIVERIES`, it is merged into the newest one that has its state, if both have
 * files.
 */
function addWithinLimit(all: Rejection[], added: Rejection): void {
  const index = all.findLastIndex(({ state, files }) => state === added.state && files);
  const newest = all[index];
  if (all.length < MAX_DELIVERIES || !newest?.files || !added.files) {
    all.push(added);
    return;
  }
  const newRules = added.rules.filter(({ name }) => !newest.rules.some((rule) => rule.name === name));
  const rows = newest.rows + added.rows;
  all[index] = {
    ...newest,
    rules: [...newest.rules, ...newRules],
    files: [...newest.files, ...added.files],
    rows,
    rows_seen: rows,
  };
}
