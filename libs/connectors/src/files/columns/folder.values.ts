import { unescape } from 'node:querystring';
import { sameName } from '@tidegate/core';
import { BIGINT, type Column, DATE, findColumn, STRING } from '@tidegate/sql';
import type { FolderValue } from '../file.lister.js';
import type { FileSource } from '../file.options.js';
import type { SourceFile } from '../source.file.js';

/** The `name=value` folders below the path that was asked for, innermost first. For a Delta table, its log has them. */
export function folderValues(file: SourceFile, source: FileSource): FolderValue[] {
  if (file.listed.partition) return file.listed.partition;
  const asked = source.path.split('/');
  const folders = file.path.split('/').slice(0, -1);
  return folders.toReversed().flatMap((folder) => {
    if (asked.includes(folder)) return [];
    const [, name, value] = /^([^=]+)=(.*)$/s.exec(folder) ?? [];
    const isNull = !value || value === '__HIVE_DEFAULT_PARTITION__';
    return name === undefined ? [] : [{ name: unescape(name), value: isNull ? undefined : unescape(value) }];
  });
}

/**
 * By a column's position, what each file's folders say of it: text, null where a folder stands for NULL, or undefined
 * where no folder has the column's name. A column that no folder gives has no entry.
 */
export function folderTexts(
  files: readonly SourceFile[],
  columns: readonly Column[],
  source: FileSource,
): Map<number, (string | null | undefined)[]> {
  const ofFiles = files.map((file) => folderValues(file, source));
  const names = new Set(ofFiles.flat().map(({ name }) => name.toLowerCase()));
  const texts = new Map<number, (string | null | undefined)[]>();
  columns.forEach(({ name }, position) => {
    if (!names.has(name.toLowerCase())) return;
    const found = ofFiles.map((values) => findColumn(values, name));
    texts.set(
      position,
      found.map((folder) => folder && (folder.value ?? null)),
    );
  });
  return texts;
}

/** The options by which a folder's value is read first. A pattern for the dates inside the files may not fit it. */
export const withoutPatterns = (source: FileSource): FileSource => ({
  ...source,
  dateFormat: undefined,
  timestampFormat: undefined,
});

const isWholeNumber = (text: string) => /^(?:0|-?[1-9]\d{0,17})$/.test(text);
const isDay = (text: string) => (new Date(text).toJSON() as string | null)?.slice(0, 10) === text;

/** The columns that folders give, and `known` lacks. */
export function folderColumns(files: readonly SourceFile[], source: FileSource, known: readonly Column[]): Column[] {
  const all = files.flatMap((file) => folderValues(file, source).toReversed());
  const columns: Column[] = [];
  for (const name of new Set(all.map((each) => each.name))) {
    if (findColumn([...known, ...columns], name)) continue;
    const values = all.flatMap((each) => (sameName(each.name, name) ? (each.value ?? []) : []));
    const fit = (test: (text: string) => boolean) => source.inferColumnTypes && values.length > 0 && values.every(test);

    if (fit(isWholeNumber)) columns.push({ name, type: BIGINT });
    else if (fit(isDay)) columns.push({ name, type: DATE });
    else columns.push({ name, type: STRING });
  }
  return columns;
}
