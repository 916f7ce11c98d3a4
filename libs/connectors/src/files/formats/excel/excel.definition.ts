import { refuseFormatOnSpark } from '../../../spark.refusal.js';
import { csvDefinition } from '../csv/csv.definition.js';
import type { CsvLayout } from '../csv/csv.layout.js';
import type { CsvSource } from '../csv/csv.options.js';
import type { FormatDefinition } from '../format.definition.js';
import type { ExcelOptions } from './excel.options.js';

/** A sheet is copied to a CSV file, so its title, header and types are found by the rules of CSV. */
export const excelDefinition: FormatDefinition<CsvLayout, CsvSource & ExcelOptions> = {
  title: 'Excel',
  names: ['excel', 'xlsx'],
  extensions: ['xlsx', 'xlsm'],
  ownOptions: ['sheet', 'range', 'header', 'nullValue', 'skipRows', 'skipFooter', 'decimalSeparator'],
  isText: true,
  hasEncoding: false,
  hasNumbersAsText: true,
  hasTypedCells: true,
  requireSparkCanRead: refuseFormatOnSpark,

  partOf: ({ sheet, range }) => (sheet === undefined && range === undefined ? '' : ` at ${sheet ?? ''}!${range ?? ''}`),

  async convert(path, source, options) {
    // This loads the libraries for ZIP, XML and number formats, which checking a project must not wait for.
    const { copySheetAsCsv } = await import('./sheet.copier.js');
    return copySheetAsCsv(path, source, options);
  },

  inspect(file) {
    const asCopied = { separator: ',', trim: { start: false, end: false } };
    return csvDefinition.inspect({ ...file, source: { ...file.source, ...asCopied } });
  },
};
