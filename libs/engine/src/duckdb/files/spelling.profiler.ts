import { TidegateError } from '@tidegate/core';
import type { FileSource } from '@tidegate/definitions';
import type { SourceFile } from '@tidegate/sources';
import { isDatetime, isIntegral, isNumeric, raise, TIMESTAMP, type Column, type DataType } from '@tidegate/sql';
import {
  ANY_DATE,
  ANY_NUMBER,
  CODE_LIKE,
  NUMBER_WITH,
  SHORT_YEAR,
  twoWays,
  UNORDERED_DATE,
} from '../../reading/odd.patterns.js';
import { isDeclared, NUMBER } from '../../reading/plain.patterns.js';
import type { Session } from '../duckdb.session.js';
import { spellDates, spellNumbers, type DateCounts, type NumberCounts, type Spelling } from './spelling.policy.js';
import { dayIn, matches, respellDate, respellNumber } from './spelling.sql.js';
import { readText } from './text.values.js';

/** Files that give their columns as text. `from` has `file_index`, which counts through `files` from 0. */
export interface TextScan {
  files: readonly SourceFile[];
  from: string;
  fields: { column: Column; text: string }[];
}

/** By the name of a column. */
export type Spellings = Record<string, Spelling | undefined>;

/** Stops a read that has met a value which a closer look at its file could explain. It reaches no user. */
export const ODD_SPELLING = 'odd_spelling';

const hasSemicolons = ({ layout }: SourceFile) => layout.format === 'csv' && layout.separator === ';';

/** JSON has one way to write a number, and a pattern leaves nothing to find out. */
function kindOf(type: DataType, source: FileSource): 'number' | 'date' | undefined {
  if (isNumeric(type)) return source.format === 'csv' ? 'number' : undefined;
  const pattern = type.kind === 'date' ? source.dateFormat : source.timestampFormat;
  return isDatetime(type) && !pattern ? 'date' : undefined;
}

const isOddNumber = (text: string) => `(${matches(text, ANY_NUMBER)} AND NOT ${matches(text, NUMBER)})`;

function numberTests(text: string): Record<keyof NumberCounts, string> {
  const [point, comma] = [matches(text, NUMBER_WITH['.']), matches(text, NUMBER_WITH[','])];
  return {
    point: `${point} AND NOT ${comma}`,
    comma: `${comma} AND NOT ${point}`,
    eitherPoint: matches(text, twoWays('.')),
    eitherComma: matches(text, twoWays(',')),
    uneven: `${matches(text, `${twoWays('.')}|${twoWays(',')}`)} AND NOT contains(${text}, '000')`,
    odd: isOddNumber(text),
    codeLike: matches(text, CODE_LIKE),
    fractions: `${point} <> ${comma} AND ${matches(text, '.*[.,](?:\\d\\d?|\\d{4,})[-)]?')}`,
  };
}

function dateTests(text: string, type: DataType, source: FileSource): Record<keyof DateCounts, string> {
  const [dmy, mdy, plain] = [dayIn(text, 'dmy'), dayIn(text, 'mdy'), readText(text, type, source, true)];
  return {
    dmy: `${dmy} IS NOT NULL AND ${mdy} IS NULL`,
    mdy: `${mdy} IS NOT NULL AND ${dmy} IS NULL`,
    either: `${matches(text, UNORDERED_DATE)} AND ${dmy} <> ${mdy}`,
    shortYear: matches(text, SHORT_YEAR),
    odd: `${plain} IS NULL AND ${matches(text, ANY_DATE)}`,
    plain: `${plain} IS NOT NULL`,
  };
}

/** Reads every value of the files, to tell how each file writes its numbers and dates. */
export async function profile(
  session: Session,
  scan: TextScan,
  source: FileSource,
): Promise<Map<SourceFile, Spellings>> {
  const ofKind = (kind: string) => scan.fields.filter(({ column }) => kindOf(column.type, source) === kind);
  const [numbers, dates] = [ofKind('number'), ofKind('date')];
  const counted = (tests: Record<string, string>) =>
    `{${Object.entries(tests)
      .map(([name, test]) => `'${name}': count(CASE WHEN ${test} THEN 1 END)`)
      .join(', ')}}`;
  const lists = [
    numbers.map(({ text }) => counted(numberTests(text))),
    dates.map(({ text, column }) => counted(dateTests(text, column.type, source))),
  ].map((each) => `CAST(to_json([${each.join(', ')}]) AS VARCHAR)`);
  const found = new Map<SourceFile, Spellings>(scan.files.map((file) => [file, {}]));
  if (numbers.length + dates.length === 0) return found;

  const result = await session.read(`SELECT file_index, ${lists.join(', ')} FROM ${scan.from} GROUP BY file_index`);
  for (const [index, ofNumbers, ofDates] of result.getRows()) {
    const file = scan.files[Number(index)];
    if (!file) continue;
    const numberCounts = JSON.parse(String(ofNumbers)) as NumberCounts[];
    const dateCounts = JSON.parse(String(ofDates)) as DateCounts[];
    const facts = { given: source.decimalSeparator, hasSemicolons: hasSemicolons(file) };
    const isWhole = (at: number) => numbers.some(({ column }, each) => each === at && isIntegral(column.type));
    const spellings = [
      ...numberCounts.map((own, at) => spellNumbers(own, numberCounts, { ...facts, isWhole: isWhole(at) })),
      ...dateCounts.map((own) => spellDates(own, dateCounts)),
    ];
    found.set(file, Object.fromEntries([...numbers, ...dates].map(({ column }, at) => [column.name, spellings[at]])));
  }
  return found;
}

export function respell(text: string, spelling: Spelling | undefined, type = TIMESTAMP): string {
  if (spelling?.kind === 'number') return respellNumber(text, spelling.mark);
  return spelling?.kind === 'date' ? respellDate(text, spelling.order, type) : text;
}

/**
 * Reads a column of a file. Until the file has `spellings`, it is read as a clean one, at no cost, and the first value
 * that says otherwise stops the read.
 */
export function readSpelled(
  text: string,
  column: Column,
  source: FileSource,
  file: SourceFile,
  spellings?: Spellings,
): string {
  const spelling = spellings && Object.hasOwn(spellings, column.name) ? spellings[column.name] : undefined;
  if (spelling?.kind === 'ambiguous') throw ambiguity(file, column, spelling.option);
  const value = readText(respell(text, spelling, column.type), column.type, source, isDeclared(source, column));
  const kind = kindOf(column.type, source);
  if (spellings || !kind) return value;
  const stop = raise(ODD_SPELLING, '', text);
  if (kind === 'date')
    return `coalesce(${value}, CASE WHEN ${matches(text, `${ANY_DATE}|${SHORT_YEAR}`)} THEN ${stop} END)`;
  const read = `coalesce(${value}, CASE WHEN ${isOddNumber(text)} THEN ${stop} END)`;
  const mayBeThousands = hasSemicolons(file) || source.decimalSeparator === ',';
  return mayBeThousands ? `CASE WHEN ${matches(text, twoWays('.'))} THEN ${stop} ELSE ${read} END` : read;
}

function ambiguity({ path }: SourceFile, { name, type }: Column, option: string): TidegateError {
  const dates = type.kind === 'date' ? "dateFormat => 'dd/MM/yyyy'" : "timestampFormat => 'dd/MM/yyyy HH:mm'";
  const reason =
    option === 'dateFormat'
      ? `its dates in "${name}" don't tell day, month and year apart. Set the pattern, as in ${dates}.`
      : `in its numbers in "${name}", the mark before three digits could be for decimals or for thousands. Set decimalSeparator => '.' or ','.`;
  return new TidegateError('unreadable_file', `Can't read ${path}: ${reason}`);
}
