import { messageOf, required, TidegateError } from '@tidegate/core';
import type { CopyOptions } from '../scratch.js';
import { HEAD_BYTES, readHead } from './file.bytes.js';
import { type Compression, unpacked } from './file.compression.js';
import type { ListedFile } from './file.lister.js';
import type { FileSource } from './file.options.js';
import type { FormatDefinition, Inspection } from './formats/format.definition.js';
import { formatOf, type Layout } from './formats/format.registry.js';
import {
  copyAsUtf8,
  detectEncoding,
  type Encoding,
  findBytesBeyondUtf8,
  namesUtf8,
  UNKNOWN_ENCODING,
} from './text.encoding.js';

/** The first four bytes of files that are often found among text files, with what to say of each. */
const BINARY_STARTS = new Map([
  ['PK\x03\x04', "an Excel workbook or another ZIP archive. Read a workbook with format => 'excel', unpack an archive"],
  ['\xd0\xcf\x11\xe0', 'an Excel workbook or another Office file. Save it as CSV'],
  ['PAR1', "a Parquet file. Read it with format => 'parquet'"],
  ['%PDF', 'a PDF file. Move it away'],
]);

/**
 * A source file that is ready for the engine. Only its first and last bytes are inspected, so a clean file is read in
 * full just once, by the engine. If the engine then fails on it, `mend` looks at all of it.
 */
export class SourceFile {
  /** The path that the engine reads: the file's own, or that of a copy that is unzipped, in UTF-8, or tidied. */
  readPath: string;
  /** What was assumed about the file, as words that follow its name. */
  readonly notes = new Set<string>();
  /** How the file was compressed, if it was. */
  compression: Compression['name'] | undefined;
  private readonly format: FormatDefinition<Layout, FileSource>;
  /** Where the file is on this machine, as it was delivered. */
  private readonly deliveredPath: string;
  private unzippedPath: string;
  private inspection: Inspection<Layout> | undefined;
  private isMended = false;

  private constructor(
    readonly listed: ListedFile,
    /** The origin that a stream marks the file's rows with. */
    readonly origin: string | undefined,
    private readonly source: FileSource,
    private readonly expectedNames: readonly string[],
    private readonly options: CopyOptions,
  ) {
    this.format = formatOf(source);
    this.deliveredPath = listed.copyPath ?? listed.realPath;
    this.unzippedPath = this.deliveredPath;
    this.readPath = this.deliveredPath;
  }

  /** `expectedNames` has the names of the columns that are known. */
  static async open(
    listed: ListedFile,
    origin: string | undefined,
    source: FileSource,
    expectedNames: readonly string[],
    options: CopyOptions,
  ): Promise<SourceFile> {
    const file = new SourceFile(listed, origin, source, expectedNames, options);
    await file.namingFileInErrors(() => file.prepare());
    if (file.inspection?.needsTidying) await file.mend();
    return file;
  }

  get path(): string {
    return this.listed.path;
  }

  /** How the file at `readPath` is written. */
  get layout(): Layout {
    return required(this.inspection, 'an inspected file').layout;
  }

  /** Whether the engine reads a copy that differs from the file by more than being unzipped. */
  get isRewritten(): boolean {
    return this.readPath !== this.unzippedPath;
  }

  /** Makes a copy of a text file that the engine can't read as it is. It gives false where there is nothing more to try. */
  async mend(): Promise<boolean> {
    if (this.isMended || !(this.format.isText || this.format.hasEncoding)) return false;
    this.isMended = true;
    await this.namingFileInErrors(async () => {
      await this.decodeLateBytes();
      const tidied = await this.inspection?.tidy?.(this.options);
      if (!tidied) return;
      this.readPath = tidied.path;
      this.inspection = { layout: tidied.layout };
    });
    return true;
  }

  private async prepare(): Promise<void> {
    const { format, options } = this;
    if (!format.keepsBytes)
      ({ path: this.unzippedPath, compression: this.compression } = await unpacked(this.deliveredPath, options));
    this.readPath = this.unzippedPath;
    if (format.hasEncoding) await this.decodeByHead();
    if (format.convert) {
      const { path, note } = await format.convert(this.readPath, this.source, options);
      this.readPath = path;
      if (note) this.notes.add(note);
    }
    await this.inspect();
  }

  private async decodeByHead(): Promise<void> {
    const head = await readHead(this.readPath, HEAD_BYTES);
    const binaryKind = BINARY_STARTS.get(head.toString('latin1', 0, 4));
    if (binaryKind) {
      throw new Error(`it is not ${this.format.title} text, but ${binaryKind}, or set pathGlobFilter to pass over it.`);
    }
    const encoding = this.source.encoding ? { name: this.source.encoding } : await detectEncoding(head);
    if (encoding && !namesUtf8(encoding.name)) await this.decode(encoding);
  }

  /** A file's head can be plain ASCII, and so say nothing of the encoding of its later lines. */
  private async decodeLateBytes(): Promise<void> {
    const bytes = await findBytesBeyondUtf8(this.readPath, this.options.signal);
    if (!bytes) return;
    if (this.source.encoding) throw new Error('it is not UTF-8 text. Set encoding to the right one.');
    const encoding = await detectEncoding(bytes);
    // These bytes are known not to be UTF-8, in a file that is known not to be UTF-16.
    if (!encoding || encoding.name.startsWith('utf')) throw new Error(UNKNOWN_ENCODING);
    await this.decode(encoding);
    await this.inspect();
  }

  private async decode(encoding: Encoding): Promise<void> {
    this.readPath = await copyAsUtf8(this.readPath, encoding, this.options);
    if (encoding.assumedAs)
      this.notes.add(`not UTF-8, so read as ${encoding.assumedAs}. Set encoding if that is wrong.`);
  }

  private async inspect(): Promise<void> {
    const { format, source, expectedNames } = this;
    const head = format.isText || format.hasEncoding ? await readHead(this.readPath, HEAD_BYTES) : Buffer.alloc(0);
    if (head.subarray(0, 8).includes(0)) {
      throw new Error(`it is not ${format.title} text. Move it away, or set pathGlobFilter.`);
    }
    this.inspection = await format.inspect({ path: this.readPath, head, source, expectedNames });
    if (this.inspection.note) this.notes.add(this.inspection.note);
  }

  private async namingFileInErrors(work: () => Promise<void>): Promise<void> {
    try {
      await work();
    } catch (cause) {
      this.options.signal.throwIfAborted();
      throw new TidegateError('unreadable_file', `Can't read ${this.path}: ${messageOf(cause)}`, { cause });
    }
  }
}
