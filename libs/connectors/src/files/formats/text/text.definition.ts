import { createReadStream, createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { MAX_ROW_BYTES } from '@tidegate/core';
import { STRING } from '@tidegate/sql';
import type { OptionReader } from '../../../option.reader.js';
import type { CopyOptions } from '../../../scratch.js';
import { refuseFormatOnSpark } from '../../../spark.refusal.js';
import type { CommonFileOptions } from '../../common.options.js';
import type { CsvLayout } from '../csv/csv.layout.js';
import { quotedField } from '../csv/csv.tidier.js';
import type { FormatDefinition } from '../format.definition.js';

/** The options of `read_files` that only `text` takes. */
export interface TextOptions {
  /** Whether each file is one row, and not each line. */
  wholeText: boolean;
}

export function readTextOptions(reader: OptionReader): TextOptions {
  return { wholeText: reader.flag('wholeText') ?? false };
}

/** The engine reads the lines as a tidied CSV file of one column. */
const LAYOUT: CsvLayout = {
  format: 'csv',
  separator: ',',
  quote: '"',
  escape: '"',
  skip: 0,
  hasHeader: false,
  names: ['value'],
  width: 1,
  isTidied: true,
};

export const textDefinition: FormatDefinition<CsvLayout, CommonFileOptions & TextOptions> = {
  title: 'plain',
  names: ['text'],
  extensions: [],
  ownOptions: ['wholeText'],
  ownColumns: { always: [{ name: 'value', type: STRING }] },
  isText: false,
  hasEncoding: true,
  hasNumbersAsText: false,
  requireSparkCanRead: refuseFormatOnSpark,

  inspect({ path, source }) {
    const tidy = async ({ scratch, signal }: CopyOptions) => {
      const copy = await scratch.newPath();
      const chunks = createReadStream(path, { encoding: 'utf8' });
      await pipeline(chunks, (text: AsyncIterable<string>) => asCsv(text, source), createWriteStream(copy), { signal });
      return { path: copy, layout: LAYOUT };
    };
    return Promise.resolve({ layout: LAYOUT, needsTidying: true, tidy });
  },
};

async function* asCsv(chunks: AsyncIterable<string>, { wholeText }: TextOptions): AsyncGenerator<string> {
  const csvLine = (value: string) => `${quotedField(value)},\n`;
  // The text after the last line end. A carriage return at its end may be the first half of one.
  let rest: string | undefined;
  for await (const chunk of chunks) {
    const text = rest === undefined ? chunk.replace(/^\uFEFF/, '') : rest + chunk;
    const lines = wholeText ? [text] : text.split(/\r\n|\n|\r(?!$)/);
    rest = lines.pop() ?? '';
    if (rest.length > MAX_ROW_BYTES) {
      throw new Error(
        `${wholeText ? 'it' : 'a line'} is longer than ${MAX_ROW_BYTES >> 20} MB. Split it, or read it as binaryFile.`,
      );
    }
    yield lines.map(csvLine).join('');
  }
  if (rest) yield csvLine(wholeText ? rest : rest.replace(/\r$/, ''));
}
