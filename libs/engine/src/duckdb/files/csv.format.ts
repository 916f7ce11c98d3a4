import {
  csvGroups,
  type CsvLayout,
  csvNames,
  type FilesData,
  type FileSource,
  matchColumns,
  newCsvColumns,
  requireOverlap,
  type SourceFile,
} from '@tidegate/connectors';
import { MAX_ROW_BYTES, required } from '@tidegate/core';
import { duckdbCast, mapList, quoteText } from '@tidegate/sql';
import { NO_PARTITIONS, pathList } from '../table.files.js';
import { type Field, readFields } from './csv.fields.js';
import { inspectFields } from './csv.inference.js';
import { type FileGroup, type Format, groupBySpelling, type RescuedValues } from './format.js';
import { readSpelled, type Spellings } from './spelling.profiler.js';

/** A FROM item with every field as text, as `f0`, `f1`, ... Nothing is guessed here, and a line that breaks the layout is an error. */
function scan(files: readonly SourceFile[], layout: CsvLayout, { nullValue }: FileSource): string {
  const { names, isTidied, hasHeader } = layout;
  const fields = names.map((_, index) => `f${index}`);
  const all = isTidied ? [...fields, 'extras'] : fields;
  const options = [
    `columns = {${all.map((field) => `${field}: 'VARCHAR'`).join(', ')}}`,
    `header = ${hasHeader && !isTidied}, skip = ${layout.skip}`,
    `delim = ${quoteText(layout.separator)}, quote = ${quoteText(layout.quote)}, escape = ${quoteText(layout.escape)}`,
    `allow_quoted_nulls = false, auto_detect = false, strict_mode = true, ${NO_PARTITIONS}`,
  ];
  // DuckDB's buffers grow with the longest line that it allows, so only a file that has needed a copy gets long lines.
  if (isTidied) {
    options.push(`new_line = '\\n', max_line_size = ${2 * MAX_ROW_BYTES}, buffer_size = ${4 * MAX_ROW_BYTES}`);
  }
  const values = all.map((field) => (nullValue ? `nullif(${field}, ${quoteText(nullValue)}) AS ${field}` : field));
  // A line of nothing but separators is what a spreadsheet writes for an empty row.
  const isEmpty = `coalesce(${all.map((field) => `line.${field}`).join(', ')}) IS NULL`;
  return `(SELECT file_index, ${values.join(', ')}
    FROM read_csv(${pathList(files.map(({ readPath }) => readPath))}, ${options.join(', ')}) AS line
    WHERE NOT ${isEmpty} AND (${isRepeatedHeader(layout)}) IS NOT TRUE)`;
}

/** SQL that tests whether `line` is the header again, as in a file that was joined from several. */
function isRepeatedHeader({ names, width, hasHeader }: CsvLayout): string {
  const header = names.slice(0, width).map(quoteText);
  if (!hasHeader || header.length < 2) return 'false';
  const cells = `[${header.map((_, index) => `line.f${index}`).join(', ')}]`;
  // chr(65279) is the byte order mark.
  const trimmed = mapList(cells, (cell) => `trim(${cell}, ' ' || chr(65279))`);
  return `CASE WHEN contains(line.f0, ${required(header[0], 'a first name')}) THEN ${trimmed} = [${header.join(', ')}] END`;
}

/** The SQL that reads files of one layout and one set of spellings. */
function readGroup(
  files: SourceFile[],
  layout: CsvLayout,
  spellings: Spellings | undefined,
  { source, columns }: FilesData,
): FileGroup {
  requireOverlap(files, layout.names, columns);
  const matched = matchColumns(layout.names, columns);
  const file = required(files[0], 'a file');
  const fields = layout.names.map((name, index): Field => {
    const column = matched[index];
    return {
      name: column?.name ?? name,
      text: `f${index}`,
      read: (text) => (column ? readSpelled(text, column, source, file, spellings) : 'NULL'),
      canBeRescued: column ? column.type.kind !== 'string' : source.evolution !== 'none',
    };
  });
  const { selects, values, rescuedValues } = readFields(fields);
  const valueOf = new Map(matched.map((column, index) => [column, values[index]]));
  return {
    files,
    from: `(SELECT ${['*', ...selects].join(', ')} FROM ${scan(files, layout, source)})`,
    values: columns.map((column) => valueOf.get(column) ?? duckdbCast('NULL', column.type)),
    rescuedValues: layout.isTidied ? withExtras(rescuedValues) : rescuedValues,
  };
}

/** Also rescues what a tidied copy has in its last field, `extras`, which is a JSON object. */
function withExtras({ any, entries }: RescuedValues): RescuedValues {
  const extras = mapList('json_keys(extras)', (key) => `{k: ${key}, v: json_extract(extras, '/' || ${key})}`);
  return { any: `${any} OR extras IS NOT NULL`, entries: `list_concat(${entries}, ${extras})` };
}

export const csvFormat: Format = {
  names: (_session, data) => Promise.resolve(csvNames(data)),

  /** Types are inferred from every row, not from a sample. */
  async newColumns(session, data) {
    let isOdd = false;
    const columns = await newCsvColumns(data, async (files, layout, fresh) => {
      const fields = fresh.map(({ field }) => field);
      const scanOf = (some: readonly SourceFile[]) => scan(some, layout, data.source);
      const result = await inspectFields(session, files, scanOf, fields, data.source);
      isOdd ||= result.isOdd;
      return result.findings;
    });
    return { columns, isOdd };
  },

  neededTypes: () => Promise.resolve(new Map()),

  texts: ({ source, columns, files: all }) =>
    csvGroups(all).map(({ layout, files }) => ({
      files,
      from: scan(files, layout, source),
      fields: matchColumns(layout.names, columns).flatMap((column, index) =>
        column ? [{ column, text: `f${index}` }] : [],
      ),
    })),

  read: (_session, data) =>
    groupBySpelling(data.files).flatMap(({ key: spellings, files: spelledAlike }) =>
      csvGroups(spelledAlike).map(({ layout, files }) => readGroup(files, layout, spellings, data)),
    ),

  trial: (file, source) =>
    csvGroups([file]).map(({ layout }) => `SELECT count(COLUMNS(*)) FROM ${scan([file], layout, source)}`)[0],
};
