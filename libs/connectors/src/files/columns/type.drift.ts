import { required } from '@tidegate/core';
import { type Column, type DataType, DOUBLE, TIMESTAMP, withScalarsOf } from '@tidegate/sql';
import type { FilesData } from '../../source.data.js';
import type { FileSource } from '../file.options.js';
import { formatOf } from '../formats/format.registry.js';
import type { SourceFile } from '../source.file.js';
import { isDeclared } from '../values/plain.patterns.js';
import type { Survey } from './file.survey.js';

// What becomes of a known column whose type the new files have outgrown: by a wider number, or by a new field in a struct.

/** The wider type that text can be read as, for each type that can be inferred and has one. */
export const WIDER_TEXT_TYPES: Partial<Record<DataType['kind'], DataType>> = { bigint: DOUBLE, date: TIMESTAMP };

/** Whether `WIDENING_MODE` could widen this column of a source. */
export function textCanWiden(source: FileSource, column: Column): boolean {
  const isInferred = formatOf(source).isText && source.evolution === 'addNewColumns' && !isDeclared(source, column);
  return isInferred && WIDER_TEXT_TYPES[column.type.kind] !== undefined;
}

/** A known column, with the type that would hold all that some files have in it, and the first of those that needs it. */
export interface Drift {
  column: Column;
  needed: DataType;
  file: SourceFile;
}

/** Finds the known columns that the files have outgrown. */
export async function findDrift(survey: Survey, data: FilesData): Promise<Drift[]> {
  const neededBy = (files: SourceFile[]) => survey.neededTypes({ ...data, files });
  const drifts: Drift[] = [];
  for (const [column, needed] of await neededBy(data.files)) {
    const file = await firstFileThat(data.files, async (some) => (await neededBy(some)).has(column));
    drifts.push({ column, needed, file });
  }
  return drifts;
}

/** Finds by halving the first of some files that passes a test. The test takes a list, and passes if any file in it would. */
async function firstFileThat(
  all: SourceFile[],
  passes: (files: SourceFile[]) => Promise<boolean>,
): Promise<SourceFile> {
  let files = all;
  while (files.length > 1) {
    const firstHalf = files.slice(0, Math.floor(files.length / 2));
    files = (await passes(firstHalf)) ? firstHalf : files.slice(firstHalf.length);
  }
  return required(files[0], 'a file');
}

/** The type that a column has after its drift. A declared type stays, and new fields come only where new columns do. */
export function typeAfter(source: FileSource, { column, needed }: Drift): DataType {
  if (isDeclared(source, column)) return column.type;
  return source.evolution === 'addNewColumns' ? needed : withScalarsOf(column.type, needed);
}
