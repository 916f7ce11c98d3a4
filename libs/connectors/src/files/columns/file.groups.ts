import { required, TidegateError } from '@tidegate/core';
import type { SourceFile } from '../source.file.js';
import { matchColumns } from './column.matcher.js';

const MOST_NAMED_COLUMNS = 5;

/** Groups files whose keys are equal as JSON, in the order of each group's first file. */
export function groupAlike<File, Key>(files: readonly File[], keyOf: (file: File) => Key) {
  const groups = new Map<string, { key: Key; files: File[] }>();
  for (const file of files) {
    const key = keyOf(file);
    const json = JSON.stringify(key);
    const group = groups.get(json) ?? { key, files: [] };
    group.files.push(file);
    groups.set(json, group);
  }
  return [...groups.values()];
}

/** A file with none of the table's columns is the wrong file, or has no header. Loading it would give rows of NULLs. */
export function requireOverlap(
  files: readonly SourceFile[],
  names: readonly string[],
  columns: readonly { name: string }[],
): void {
  if (columns.length === 0 || matchColumns(names, columns).some(Boolean)) return;
  const expected = columns.slice(0, MOST_NAMED_COLUMNS).map(({ name }) => name);
  if (columns.length > expected.length) expected.push('...');
  const message =
    `Can't read ${required(files[0], 'a file').path}: it has none of the expected columns (${expected.join(', ')}). ` +
    'Check that it starts with its header. If the folder holds other kinds of files too, set pathGlobFilter.';
  throw new TidegateError('unreadable_file', message);
}
