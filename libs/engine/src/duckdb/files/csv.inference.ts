import type { FileSource } from '@tidegate/definitions';
import type { SourceFile } from '@tidegate/sources';
import { DOUBLE, STRING, TIMESTAMP } from '@tidegate/sql';
import { DATE_LIKE, findingSql, isOddFinding, NUMBER_LIKE, type Finding } from '../../reading/csv.types.js';
import { groupAlike } from '../../reading/file.groups.js';
import type { Session } from '../duckdb.session.js';
import type { Spelling } from './spelling.policy.js';
import { profile, respell } from './spelling.profiler.js';
import { matches } from './spelling.sql.js';
import { readText } from './text.values.js';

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
      `SELECT ${texts.map((_, index) => findingSql(`t${index}`, (type) => readText(`t${index}`, type, source, false), matches)).join(', ')} FROM ${from}`,
    );
    return row.map((bits) => (typeof bits === 'number' ? bits : null));
  };
  const plain = await find(files, fields);
  const isOdd = source.decimalSeparator === ',' || plain.some(isOddFinding);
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
