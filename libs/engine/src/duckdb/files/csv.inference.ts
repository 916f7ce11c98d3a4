import type { FileSource } from '@tidegate/definitions';
import type { SourceFile } from '@tidegate/sources';
import { BIGINT, BOOLEAN, type DataType, DATE, DOUBLE, STRING, TIMESTAMP } from '@tidegate/sql';
import type { Session } from '../duckdb.session.js';
import { groupAlike } from './format.js';
import type { Spelling } from './spelling.policy.js';
import { profile, respell } from './spelling.profiler.js';
import { ANY_DATE, ANY_NUMBER, matches } from './spelling.sql.js';
import { readText } from './text.values.js';

const CANDIDATES = [BIGINT, DOUBLE, BOOLEAN, DATE, TIMESTAMP];
const ALL_FIT = 2 ** CANDIDATES.length - 1;
/** A bit that stays set while only blanks have been seen. */
const BLANK = ALL_FIT + 1;
/** Bits for text that is a number, or a date, in any spelling. */
const [NUMBER_LIKE, DATE_LIKE] = [BLANK * 2, BLANK * 4];

const bit = (type: DataType) => 2 ** CANDIDATES.indexOf(type);

/** What all of a column's values in some files fit. Null where they are all blank. */
export type Finding = number | null;

function findingSql(sql: string, source: FileSource): string {
  const fits = (type: DataType) => `${readText(sql, type, source, false)} IS NOT NULL`;
  const also = (type: DataType) => `CASE WHEN ${fits(type)} THEN ${bit(type)} ELSE 0 END`;
  return `bit_and(CASE WHEN ${sql} IS NULL THEN NULL
    WHEN ${fits(BIGINT)} THEN ${NUMBER_LIKE + bit(BIGINT)} + CASE WHEN strlen(${sql}) <= 15 THEN ${bit(DOUBLE)} ELSE 0 END
    WHEN ${fits(DOUBLE)} THEN ${NUMBER_LIKE + bit(DOUBLE)}
    WHEN ${fits(DATE)} THEN ${DATE_LIKE + bit(DATE)} + ${also(TIMESTAMP)} WHEN ${fits(TIMESTAMP)} THEN ${DATE_LIKE + bit(TIMESTAMP)}
    WHEN ${fits(BOOLEAN)} THEN ${bit(BOOLEAN)} WHEN ${matches(sql, '')} THEN NULL WHEN ${matches(sql, '\\+?\\d+')} THEN 0
    WHEN ${matches(sql, ANY_NUMBER)} THEN ${NUMBER_LIKE} WHEN ${matches(sql, ANY_DATE)} THEN ${DATE_LIKE} ELSE 0 END)`;
}

/** The first type that fits a column, given what was found in each group of files that has it. */
export function inferredType(findings: readonly Finding[]): DataType {
  const bits = findings.reduce<number>((soFar, found) => soFar & (found ?? soFar), ALL_FIT + BLANK);
  return (bits < BLANK && CANDIDATES.find((_, index) => bits & (2 ** index))) || STRING;
}

/** Looks at every row. It gives the findings for each field, and whether any has numbers or dates in another spelling. */
export async function inspectFields(
  session: Session,
  files: readonly SourceFile[],
  scan: (files: readonly SourceFile[]) => string,
  fields: readonly string[],
  source: FileSource,
): Promise<{ findings: Finding[][]; isOdd: boolean }> {
  const find = async (some: readonly SourceFile[], texts: readonly string[]) => {
    const from = `(SELECT ${texts.map((text, index) => `${text} AS t${index}`).join(', ')} FROM ${scan(some)})`;
    const row = await session.firstRow(
      `SELECT ${texts.map((_, index) => findingSql(`t${index}`, source)).join(', ')} FROM ${from}`,
    );
    return row.map((bits) => (typeof bits === 'number' ? bits : null));
  };
  const plain = await find(files, fields);
  const isOdd = source.decimalSeparator === ',' || plain.some((bits) => bits === NUMBER_LIKE || bits === DATE_LIKE);
  if (!isOdd) return { findings: plain.map((bits) => [bits]), isOdd };

  const typed = fields.map((text, index) => {
    const bits = plain[index] ?? 0;
    return { text, column: { name: text, type: bits & NUMBER_LIKE ? DOUBLE : bits & DATE_LIKE ? TIMESTAMP : STRING } };
  });
  const profiles = await profile(session, { files, from: scan(files), fields: typed }, source);
  const findings = fields.map((): Finding[] => []);
  const keyOf = (file: SourceFile) => fields.map((text) => usable(profiles.get(file)?.[text], file, source));
  for (const { key, files: alike } of groupAlike(files, keyOf)) {
    const found = await find(
      alike,
      fields.map((text, index) => respell(text, key[index])),
    );
    found.forEach((bits, index) => findings[index]?.push(bits));
  }
  return { findings, isOdd };
}

/** With no type declared, text that may be a code or a list stays text. So does "3,10" where commas also separate fields. */
function usable(spelling: Spelling | undefined, { layout }: SourceFile, source: FileSource): Spelling | undefined {
  if (spelling?.kind !== 'number') return spelling;
  const mayBeList = spelling.mark === ',' && layout.format === 'csv' && layout.separator === ',';
  return spelling.couldBeCode || (mayBeList && !source.decimalSeparator) ? undefined : spelling;
}
