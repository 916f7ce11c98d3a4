import type { Column, DataType } from '@tidegate/sql';
import type { FilesData } from '../../source.data.js';
import type { SourceFile } from '../source.file.js';

/** What an engine finds out about some files. */
export interface Survey {
  /** The names of the columns that each file has. */
  names(data: FilesData): Promise<{ files: SourceFile[]; names: string[] }[]>;
  /** The columns that the files have and `data.columns` lacks. */
  newColumns(data: FilesData): Promise<Column[]>;
  /** Those of `data.columns` that the files have outgrown, each with a type that holds both its values and theirs. */
  neededTypes(data: FilesData): Promise<Map<Column, DataType>>;
}
