import { optionNotOnSpark } from '../../../spark.refusal.js';
import { HEAD_BYTES, readHead, readTail } from '../../file.bytes.js';
import type { FormatDefinition } from '../format.definition.js';
import { type CsvLayout, inspectCsv } from './csv.layout.js';
import { CSV_OPTIONS, type CsvSource } from './csv.options.js';
import { tidyCsv } from './csv.tidier.js';

/** The head that is read of a file so wide that `HEAD_BYTES` hold only a line or two. */
const WIDE_HEAD_BYTES = 4 * 1024 * 1024;
const TAIL_BYTES = 16 * 1024;

const TITLE_NOTE = 'the lines above the header were taken for a title. Set skipRows if that is wrong.';

export const csvDefinition: FormatDefinition<CsvLayout, CsvSource> = {
  title: 'CSV',
  names: ['csv', 'tsv'],
  extensions: ['csv', 'tsv'],
  ownOptions: CSV_OPTIONS,
  isText: true,
  hasEncoding: true,
  hasNumbersAsText: true,

  async inspect({ path, head, source, expectedNames }) {
    const isWide = head.length === HEAD_BYTES && head.toString('latin1').split(/\r\n|\r|\n/, 4).length < 4;
    const firstLines = isWide ? await readHead(path, WIDE_HEAD_BYTES) : head;
    const lastLines = await readTail(path, TAIL_BYTES);
    const findings = inspectCsv(firstLines, lastLines, source, expectedNames);
    return {
      layout: findings.layout,
      note: findings.hasTitle ? TITLE_NOTE : undefined,
      needsTidying: findings.isUntidy,
      tidy: (options) => tidyCsv(path, findings, source, options),
    };
  },

  requireSparkCanRead(source) {
    const isRefused = {
      comment: Boolean(source.comment),
      skipRows: Boolean(source.skipRows),
      skipFooter: Boolean(source.skipFooter),
      ignoreLeadingWhiteSpace: source.trim.start === true,
      ignoreTrailingWhiteSpace: source.trim.end,
      quote: source.quote === '',
      escape: source.escape !== undefined && source.escape !== source.quote,
      decimalSeparator: source.decimalSeparator === ',',
    };
    for (const [option, refused] of Object.entries(isRefused)) {
      if (refused) throw optionNotOnSpark(option, source);
    }
  },
};
