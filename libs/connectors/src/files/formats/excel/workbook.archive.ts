import { MAX_ROW_BYTES, MAX_WORKBOOK_MB } from '@tidegate/core';
import { SaxesParser } from 'saxes';
import yauzl from 'yauzl';
import { readHead } from '../../file.bytes.js';

/** What to do at each element of an XML part. Names come without their namespace's prefix. */
export interface XmlHandlers {
  open?(name: string, attributes: Readonly<Record<string, string | undefined>>): void;
  /** `text` is what the element has after its last child. */
  close?(name: string, text: string): void;
}

const OLE_START = 'd0cf11e0';

const localName = (name: string) => name.slice(name.indexOf(':') + 1);

function corrupt(cause?: unknown): Error {
  return new Error('it is cut short, or no .xlsx workbook. Deliver it again, move it away, or set pathGlobFilter.', {
    cause,
  });
}

/** The ZIP archive of a workbook. Its parts are read as streams, so memory doesn't grow with them. */
export class WorkbookArchive {
  private constructor(
    private readonly zip: yauzl.ZipFile,
    /** By their names in lower case. */
    private readonly parts: ReadonlyMap<string, yauzl.Entry>,
    private readonly signal: AbortSignal,
  ) {}

  /** The limit is checked on the sizes that the archive states, and the library fails a part that outgrows its own. */
  static async open(file: string, signal: AbortSignal): Promise<WorkbookArchive> {
    if ((await readHead(file, 4)).toString('hex') === OLE_START) {
      throw new Error('it is an old .xls workbook, or one with a password. Save it as .xlsx, without a password.');
    }
    const parts = new Map<string, yauzl.Entry>();
    let zip: yauzl.ZipFile | undefined;
    try {
      zip = await yauzl.openPromise(file, { autoClose: false });
      for await (const entry of zip.eachEntry()) parts.set(entry.fileName.toLowerCase(), entry);
    } catch (cause) {
      zip?.close();
      throw corrupt(cause);
    }
    const unpackedBytes = [...parts.values()].reduce((sum, { uncompressedSize }) => sum + uncompressedSize, 0);
    if (unpackedBytes > MAX_WORKBOOK_MB * 2 ** 20) {
      zip.close();
      throw new Error(
        `it unpacks to over ${MAX_WORKBOOK_MB.toLocaleString('en-US')} MB, which is the limit. Split it, or save it as CSV.`,
      );
    }
    return new WorkbookArchive(zip, parts, signal);
  }

  /** Goes through one XML part. */
  async read(part: string, handlers: XmlHandlers): Promise<void> {
    const entry = this.parts.get(part.toLowerCase());
    if (!entry) throw corrupt();
    let text = '';
    let lengthSinceTag = 0;
    const parser = new SaxesParser({ position: false, xmlns: false });
    parser.on('opentag', ({ name, attributes }) => {
      text = '';
      lengthSinceTag = 0;
      handlers.open?.(localName(name), attributes);
    });
    parser.on('text', (piece) => (text += piece));
    parser.on('cdata', (piece) => (text += piece));
    parser.on('closetag', ({ name }) => handlers.close?.(localName(name), text));
    parser.on('error', (cause) => {
      throw corrupt(cause);
    });
    for await (const chunk of this.chunksOf(entry)) {
      this.signal.throwIfAborted();
      lengthSinceTag += chunk.length;
      if (lengthSinceTag > MAX_ROW_BYTES)
        throw new Error(`it has a value of over ${MAX_ROW_BYTES >> 20} MB, which is the limit.`);
      parser.write(chunk);
    }
    parser.close();
  }

  close(): void {
    this.zip.close();
  }

  private async *chunksOf(entry: yauzl.Entry): AsyncGenerator<string> {
    try {
      const stream = await this.zip.openReadStreamPromise(entry);
      yield* stream.setEncoding('utf8') as AsyncIterable<string>;
    } catch (cause) {
      throw corrupt(cause);
    }
  }
}
