import type { Column } from '@tidegate/sql';
import type { CopyOptions } from '../../scratch.js';
import type { CommonFileOptions } from '../common.options.js';

/** All that is particular to one file format, apart from each engine's SQL for it. */
export interface FormatDefinition<FileLayout, Options = CommonFileOptions> {
  /** The format's name in a sentence. */
  title: string;
  /** The values of the option `format` that choose it. */
  names: readonly string[];
  /** The endings of a path that choose it, where `format` is not given. */
  extensions: readonly string[];
  /** The options of `read_files` that only this format takes. */
  ownOptions: readonly string[];
  /** Whether its values reach the engine as text, whose types must be declared or inferred. */
  isText: boolean;
  /** Whether its files are characters, in some encoding. */
  hasEncoding: boolean;
  /** Whether a compressed file is taken as it is, and not unpacked. */
  keepsBytes?: boolean;
  /** Set where no option can change the columns. It has those that the format always gives, if there are any. */
  ownColumns?: { always: Column[] | undefined };
  /** Set for a format whose files make up a table, with a log of its own. `tableFormatOf` gives its reader. */
  isTable?: boolean;
  /** Which part of each file a source reads, as words that follow its path. Streams store it, so it must never change. */
  partOf?(source: Options): string;
  /** Writes a copy of a file in a form that `inspect` and the engine can read. `note` is as in `Inspection`. */
  convert?(path: string, source: Options, options: CopyOptions): Promise<{ path: string; note?: string }>;
  /** Whether a number is only text in this format, which a person may have written in any way. */
  hasNumbersAsText: boolean;
  /** Set where real numbers and dates, which reach the engine in their plain spelling, can stand among those that are text. */
  hasTypedCells?: boolean;
  /** Finds out how one file is written, from its first and last bytes. It throws a reason that follows the file's name. */
  inspect(file: FileToInspect<Options>): Promise<Inspection<FileLayout>>;
  /** Throws where the options alone show that Spark can't read the files as DuckDB does. */
  requireSparkCanRead?(source: Options): void;
}

export interface FileToInspect<Options> {
  /** The file unzipped and, if it is text, in UTF-8. */
  path: string;
  /** The first `HEAD_BYTES` of a text file. Empty for other formats. */
  head: Buffer;
  source: Options;
  /** The names of the columns that are known. */
  expectedNames: readonly string[];
}

export interface Inspection<FileLayout> {
  /** What an engine must know to read the file. Files with equal layouts are read in one scan. */
  layout: FileLayout;
  /** What was assumed about the file, as words that follow its name. */
  note?: string;
  /** Whether it is plain already that no engine can read the file without `tidy`. */
  needsTidying?: boolean;
  /** Writes a copy of the file that an engine can read. */
  tidy?(options: CopyOptions): Promise<{ path: string; layout: FileLayout }>;
}
