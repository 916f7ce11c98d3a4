import { unescape } from 'node:querystring';
import { sameName } from '@tidegate/core';
import type { FileSource } from '@tidegate/definitions';
import type { SourceFile } from '@tidegate/sources';
import { BIGINT, DATE, findColumn, STRING, type Column } from '@tidegate/sql';

/** The `name=value` folders below the path that was asked for, innermost first. */
export function folderValues(file: SourceFile, source: FileSource): { name: string; value: string | undefined }[] {
  const asked = source.path.split('/');
  const folders = file.path.split('/').slice(0, -1);
  return folders.toReversed().flatMap((folder) => {
    const [, name, value] = (!asked.includes(folder) && /^([^=]+)=(.*)$/s.exec(folder)) || [];
    const isNull = !value || value === '__HIVE_DEFAULT_PARTITION__';
    return name === undefined ? [] : [{ name: unescape(name), value: isNull ? undefined : unescape(value) }];
  });
}

export const folderValue = (file: SourceFile, column: Column, source: FileSource) =>
  findColumn(folderValues(file, source), column.name)?.value;

const isDay = (text: string) => (new Date(text).toJSON() as string | null)?.slice(0, 10) === text;

/** The columns that folders give, and `known` lacks. */
export function folderColumns(files: readonly SourceFile[], source: FileSource, known: readonly Column[]): Column[] {
  const all = files.flatMap((file) => folderValues(file, source).toReversed());
  const columns: Column[] = [];
  for (const name of new Set(all.map((each) => each.name))) {
    if (findColumn([...known, ...columns], name)) continue;
    const values = all.flatMap((each) => (sameName(each.name, name) ? (each.value ?? []) : []));
    const fit = (test: (text: string) => boolean) => source.inferColumnTypes && values.length > 0 && values.every(test);

    const isWhole = fit((text) => /^(?:0|-?[1-9]\d{0,17})$/.test(text));
    columns.push({ name, type: isWhole ? BIGINT : fit(isDay) ? DATE : STRING });
  }
  return columns;
}
