import {
  ANY_DATE,
  ANY_NUMBER,
  CODE_LIKE,
  type DateCounts,
  type FileSource,
  formatOf,
  isDeclared,
  NUMBER,
  NUMBER_WITH,
  type NumberCounts,
  separatorOf,
  SHORT_YEAR,
  type SourceFile,
  spellDates,
  type Spelling,
  spellNumbers,
  twoWays,
  UNORDERED_DATE,
} from '@tidegate/connectors';
import { required, TidegateError } from '@tidegate/core';
import { type Column, type DataType, DATE, isDatetime, isIntegral, isNumeric, raise, TIMESTAMP } from '@tidegate/sql';
import type { DuckDbSession } from '../duckdb.session.js';
import { eachField } from './field.sets.js';
import { dayIn, matches, respellDate, respellNumber } from './spelling.sql.js';
import { readText } from './text.values.js';

/** Files that give their columns as text. `from` has `file_index`, which counts through `files` from 0. */
export interface TextScan {
  files: readonly SourceFile[];
  from: string;
  fields: { column: Column; text: string }[];
}

/** How one file spells each of its columns, by the column's name. */
export type Spellings = Record<string, Spelling | undefined>;

/** The code of the error that stops a read at a value which profiling its file could explain. No user sees it. */
export const ODD_SPELLING = 'odd_spelling';

const hasSemicolons = (file: SourceFile) => separatorOf(file) === ';';

/** What a column must be profiled as, if at all. JSON has one way to write a number, and a date pattern settles a date. */
function kindOf(type: DataType, source: FileSource): 'number' | 'date' | undefined {
  if (isNumeric(type)) return formatOf(source).hasNumbersAsText ? 'number' : undefined;
  const pattern = type.kind === 'date' ? source.dateFormat : source.timestampFormat;
  return isDatetime(type) && !pattern ? 'date' : undefined;
}

const isOddNumber = (text: string) => `(${matches(text, ANY_NUMBER)} AND NOT ${matches(text, NUMBER)})`;

/** For each of the counts that decide how numbers are spelled, the SQL test of the texts that it counts. */
function numberTests(text: string): Record<keyof NumberCounts, string> {
  const point = matches(text, NUMBER_WITH['.']);
  const comma = matches(text, NUMBER_WITH[',']);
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

/** For each of the counts that decide how dates are spelled, the SQL test of the texts that it counts. */
function dateTests(text: string, type: DataType, source: FileSource): Record<keyof DateCounts, string> {
  const dmy = dayIn(text, 'dmy');
  const mdy = dayIn(text, 'mdy');
  const plain = readText(text, type, source, true);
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
  session: DuckDbSession,
  scan: TextScan,
  source: FileSource,
): Promise<Map<SourceFile, Spellings>> {
  const numbers = scan.fields.filter(({ column }) => kindOf(column.type, source) === 'number');
  const datesOf = ({ kind }: DataType) =>
    scan.fields.filter(({ column }) => column.type.kind === kind && kindOf(column.type, source) === 'date');
  const count = <Name extends string>(fields: TextScan['fields'], tests: Record<Name, string>) =>
    countByFile(session, { ...scan, fields }, tests);
  const numberCounts = await count(numbers, numberTests('text'));
  const dayCounts = await count(datesOf(DATE), dateTests('text', DATE, source));
  const timeCounts = await count(datesOf(TIMESTAMP), dateTests('text', TIMESTAMP, source));

  const spellingsOf = (file: SourceFile): Spellings => {
    const ofNumbers = numberCounts.get(file) ?? [];
    const ofDates = [...(dayCounts.get(file) ?? []), ...(timeCounts.get(file) ?? [])];
    const allNumbers = ofNumbers.map(({ counts }) => counts);
    const allDates = ofDates.map(({ counts }) => counts);
    const facts = {
      given: source.decimalSeparator,
      hasSemicolons: hasSemicolons(file),
      hasTypedCells: formatOf(source).hasTypedCells,
    };
    const spellings = new Map<string, Spelling | undefined>();
    for (const { column, counts } of ofNumbers)
      spellings.set(column.name, spellNumbers(counts, allNumbers, { ...facts, isWhole: isIntegral(column.type) }));
    for (const { column, counts } of ofDates) spellings.set(column.name, spellDates(counts, allDates));
    return Object.fromEntries(spellings);
  };
  return new Map(scan.files.map((file) => [file, spellingsOf(file)]));
}

interface FieldCounts<Name extends string> {
  column: Column;
  counts: Record<Name, number>;
}

/** For each file that has rows, and each field, how many values pass each test. The tests are on `text`. */
async function countByFile<Name extends string>(
  session: DuckDbSession,
  { files, from, fields }: TextScan,
  tests: Record<Name, string>,
): Promise<Map<SourceFile, FieldCounts<Name>[]>> {
  const found = new Map<SourceFile, FieldCounts<Name>[]>();
  if (fields.length === 0) return found;
  const counts = Object.entries<string>(tests).map(([name, test]) => `'${name}': count(CASE WHEN ${test} THEN 1 END)`);
  const texts = fields.map(({ text }) => text);
  const result = await session.read(
    `SELECT file_index, position, CAST(to_json({${counts.join(', ')}}) AS VARCHAR) FROM ${eachField(from, texts)}
     GROUP BY file_index, position ORDER BY position`,
  );
  for (const [fileIndex, position, json] of result.getRows()) {
    const file = required(files[Number(fileIndex)], 'a file for each index');
    const { column } = required(fields[Number(position)], 'a field for each position');
    const ofFile = found.get(file) ?? [];
    ofFile.push({ column, counts: JSON.parse(String(json)) as Record<Name, number> });
    found.set(file, ofFile);
  }
  return found;
}

/** SQL that rewrites a text of this spelling in the plain one. */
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
