import type { DecimalMark } from './odd.patterns.js';

export type DateOrder = 'dmy' | 'mdy';

/** How one file writes one column, where that isn't the plain way. */
export type Spelling =
  | { kind: 'number'; mark: DecimalMark; couldBeCode: boolean }
  | { kind: 'date'; order: DateOrder | undefined }
  | { kind: 'ambiguous'; option: 'decimalSeparator' | 'dateFormat' };

/** Counts of the values in one file's column of numbers. */
export interface NumberCounts {
  /** The values that are numbers only with a decimal point. */
  point: number;
  /** The values that are numbers only with a decimal comma. */
  comma: number;
  /** The values like 1.234, whose point could mark decimals or thousands. */
  eitherPoint: number;
  /** The values like 1,234, whose comma could mark decimals or thousands. */
  eitherComma: number;
  /** The values like 1.234 or 1,234 that don't end in 000. */
  uneven: number;
  /** The values that are numbers, but aren't written plainly. */
  odd: number;
  /** The values that could as well be phone numbers, addresses or codes. */
  codeLike: number;
  /** The values that surely have decimals. */
  fractions: number;
}

/** Counts of the values in one file's column of dates or times. */
export interface DateCounts {
  /** The values that are dates only with the day first. */
  dmy: number;
  /** The values that are dates only with the month first. */
  mdy: number;
  /** The values that are a different date in each order. */
  either: number;
  /** The values with a year of two digits. */
  shortYear: number;
  /** The values that are dates, but aren't written plainly. */
  odd: number;
  plain: number;
}

/** What is known of a column of numbers besides its values. */
interface NumberFacts {
  /** The option `decimalSeparator`. */
  given: DecimalMark | undefined;
  /** Whether the column's type is for whole numbers. */
  isWhole: boolean;
  /** Whether semicolons separate the file's fields, as they do where the comma marks decimals. */
  hasSemicolons: boolean;
  /** Whether a value like 1.234 may be a real number of a sheet, whatever the texts beside it look like. */
  hasTypedCells?: boolean;
}

const sum = <Key extends string>(all: readonly Record<Key, number>[], key: Key) =>
  all.reduce((total, counts) => total + counts[key], 0);

/** How a column spells its numbers. Its `own` values decide first, and then those of all the `file`'s columns of numbers. */
export function spellNumbers(
  own: NumberCounts,
  file: readonly NumberCounts[],
  facts: NumberFacts,
): Spelling | undefined {
  const inFile = { point: sum(file, 'point'), comma: sum(file, 'comma') };
  const mark = facts.given ?? markOf(own) ?? markOf(inFile) ?? markOfWholeNumbers(own, facts);
  const isUndecided = !mark && (own.eitherComma > 0 || (facts.hasSemicolons && own.eitherPoint > 0));
  // A few stray commas must not make thousands of a whole column's decimals.
  const pointsThatOutweighCommas = facts.hasSemicolons ? 2 * inFile.comma + 1 : inFile.comma;
  const hasTooFewCommas = !facts.given && !facts.isWhole && mark === ',' && own.eitherPoint >= pointsThatOutweighCommas;
  const mayMisreadCells = facts.hasTypedCells === true && !facts.given && mark === ',' && own.eitherPoint > 0;
  if (isUndecided || hasTooFewCommas || mayMisreadCells) return { kind: 'ambiguous', option: 'decimalSeparator' };
  if (own.odd === 0 && (mark !== ',' || own.eitherPoint === 0)) return undefined;
  return { kind: 'number', mark: mark ?? '.', couldBeCode: own.codeLike > 0 && own.fractions === 0 };
}

function markOf({ point, comma }: Pick<NumberCounts, 'point' | 'comma'>): DecimalMark | undefined {
  if (comma > point) return ',';
  return point > 0 ? '.' : undefined;
}

/** In a column of whole numbers, the mark in 1,234 can only be for thousands, so the other one is for decimals. */
function markOfWholeNumbers(own: NumberCounts, { isWhole, hasSemicolons }: NumberFacts): DecimalMark | undefined {
  if (!isWhole || own.uneven === 0) return undefined;
  if (own.eitherComma > 0) return '.';
  return hasSemicolons && own.eitherPoint > 0 ? ',' : undefined;
}

/** How a column spells its dates. Among mostly plain dates, an ambiguous one is rescued, and the file isn't refused. */
export function spellDates(own: DateCounts, file: readonly DateCounts[]): Spelling | undefined {
  const needsOtherColumns = own.dmy + own.mdy === 0 && own.either > 0;
  const order = orderOf(needsOtherColumns ? { dmy: sum(file, 'dmy'), mdy: sum(file, 'mdy') } : own);
  const ambiguous = order ? 0 : own.either;
  if (ambiguous > own.plain || own.shortYear > own.plain + own.odd) return { kind: 'ambiguous', option: 'dateFormat' };
  if (own.odd === 0) return undefined;
  if (order || ambiguous > 0) return { kind: 'date', order };
  return { kind: 'date', order: own.mdy > own.dmy ? 'mdy' : 'dmy' };
}

/** The order that some values show, unless others show the opposite one. */
function orderOf({ dmy, mdy }: Pick<DateCounts, 'dmy' | 'mdy'>): DateOrder | undefined {
  if (dmy > 0 && mdy === 0) return 'dmy';
  if (mdy > 0 && dmy === 0) return 'mdy';
  return undefined;
}
