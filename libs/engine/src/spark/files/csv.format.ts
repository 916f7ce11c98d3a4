import {
  csvGroups,
  type CsvLayout,
  csvNames,
  type FilesData,
  type FileSource,
  type Finding,
  findingSql,
  isDeclared,
  isOddFinding,
  isRescued,
  matchColumns,
  newCsvColumns,
  requireOverlap,
  type SourceFile,
  twoWays,
} from '@tidegate/connectors';
import { counted, required } from '@tidegate/core';
import { type Column, isNumeric, sparkCast, sparkText, unicodeEscape } from '@tidegate/sql';
import type { SparkSession } from '../spark.session.js';
import { beyondSpark, type Fault, linesOf, NOT_UTF8, type Scan, type SparkFormat } from './format.js';
import { isSpelledOddly, matching, readOnSpark } from './text.values.js';

const escaped = (text: string) => text.replace(/\W/g, unicodeEscape);

/** Matches the next cell of a line and the separator after it. The cell is either quoted, or doesn't start with a quote. */
function cellPattern(layout: CsvLayout): string {
  const separator = escaped(layout.separator);
  const quote = escaped(layout.quote);
  const quoted = `${quote}(?:[^${quote}]++|${quote}${quote})*+${quote}`;
  const plain = layout.separator.length === 1 ? `[^${separator}]*+` : `(?:(?!${separator}).)*+`;
  return `(?s)\\G(${quoted}|(?! *${quote})${plain})${separator}`;
}

/**
 * Each line's fields as text, as `f0`, `f1`, ... Spark's own CSV reader mends a broken line without a word, so lines are
 * split here, and one that isn't well-formed is a fault.
 */
async function fieldsOf(session: SparkSession, files: SourceFile[], layout: CsvLayout, { nullValue }: FileSource) {
  const { names, separator, quote, hasHeader, skip, width } = layout;
  if (skip > 0) throw beyondSpark(required(files[0], 'a file'), 'has lines above its header');
  const texts = names.map((_, index) => {
    const raw = `get(cells, ${index})`;
    const inner = `replace(substring(${raw}, 2, length(${raw}) - 2), ${sparkText(quote + quote)}, ${sparkText(quote)})`;
    return `if(startswith(${raw}, ${sparkText(quote)}), ${inner}, nullif(${raw}, ''))`;
  });
  const isName = names.slice(0, width).map((name, index) => {
    const text = required(texts[index], 'a text for each name');
    return `btrim(${text}, ${sparkText(' \uFEFF')}) = ${sparkText(name)}`;
  });
  const fields = texts.map(
    (text, index) => `${nullValue ? `nullif(${text}, ${sparkText(nullValue)})` : text} AS f${index}`,
  );
  const split = await linesOf(
    session,
    files,
    `regexp_extract_all(concat(value, ${sparkText(separator)}), ${sparkText(cellPattern(layout))}, 1) AS cells`,
  );
  const isWhole = `size(cells) = ${names.length} AND array_join(cells, ${sparkText(separator)}) = value`;
  const from = `(SELECT value, location, _tidegate_part, _tidegate_line, ${fields.join(', ')}, ${isWhole} AS is_whole,
    ${hasHeader} AND coalesce(${isName.join(' AND ')}, false) AS is_header, coalesce(${texts.join(', ')}) IS NULL AS is_blank FROM ${split})`;
  const faults: Fault[] = [
    NOT_UTF8,
    {
      when: "NOT is_whole AND value <> ''",
      reason: `has a line break or a stray quote inside a value, or a line without ${counted(names.length, 'field')}`,
    },
  ];
  return { from, faults, isRow: 'NOT is_header AND NOT is_blank' };
}

const oddSpellingIn = (name: string) =>
  `spells numbers or dates in "${name}" in a way of its own. Set dateFormat or timestampFormat, or read the column as STRING`;

/** Refuses a header of one name. The header is recognised by its text, and a row could too easily have the same. */
function requireHeader(files: SourceFile[], { hasHeader, width }: CsvLayout): void {
  if (hasHeader && width < 2) throw beyondSpark(required(files[0], 'a file'), 'has a header of one name');
}

/** Reads every row to find the types that fit each of these fields. Refuses spellings that only DuckDB can read. */
async function inspectFields(
  session: SparkSession,
  files: SourceFile[],
  layout: CsvLayout,
  fields: readonly { name: string; field: string }[],
  source: FileSource,
): Promise<Finding[][]> {
  const { from, isRow } = await fieldsOf(session, files, layout, source);
  const findings = fields.map(({ field }) =>
    findingSql(field, (type) => readOnSpark(field, type, source, false), matching),
  );
  const [row = []] = await session.rows(findings, `FROM ${from} WHERE is_whole AND ${isRow}`);
  return fields.map(({ name }, index) => {
    const bits = typeof row[index] === 'number' ? row[index] : null;
    if (isOddFinding(bits) && !matchColumns([name], source.schemaHints)[0]) {
      const orAnother = files.length > 1 ? 'or a file like it ' : '';
      throw beyondSpark(required(files[0], 'a file'), orAnother + oddSpellingIn(name));
    }
    return [bits];
  });
}

/** The scan that reads files of one layout. */
async function scanOf(
  session: SparkSession,
  files: SourceFile[],
  layout: CsvLayout,
  { source, columns }: FilesData,
): Promise<Scan> {
  requireOverlap(files, layout.names, columns);
  requireHeader(files, layout);
  const { from, faults, isRow } = await fieldsOf(session, files, layout, source);
  const matched = matchColumns(layout.names, columns);
  const fields = layout.names.map((name, index) => {
    const column = matched[index];
    const text = `f${index}`;
    const value = column ? readOnSpark(text, column.type, source, isDeclared(source, column)) : 'NULL';
    return { column, text, value, name: column?.name ?? name, when: isRescued(text, value) };
  });
  for (const { column, text, when } of fields) {
    if (!column || column.type.kind === 'string') continue;
    const mayBeThousands = layout.separator === ';' && isNumeric(column.type) ? matching(text, twoWays('.')) : 'false';
    faults.push({
      when: `${isRow} AND (${mayBeThousands} OR (${when} AND ${isSpelledOddly(text, column.type, source)}))`,
      reason: oddSpellingIn(column.name),
    });
  }
  const valueOf = (column: Column) =>
    fields.find((field) => field.column === column)?.value ?? sparkCast('NULL', column.type);
  const canBeRescued = (column: Column | undefined) =>
    column ? column.type.kind !== 'string' : source.evolution !== 'none';
  return {
    files,
    from,
    faults,
    isRow,
    isHeader: layout.hasHeader ? 'is_header' : undefined,
    values: columns.map(valueOf),
    rescuedValues: fields.filter(({ column }) => canBeRescued(column)),
  };
}

export const sparkCsv: SparkFormat = {
  survey: (session) => ({
    names: (data) => Promise.resolve(csvNames(data)),
    neededTypes: () => Promise.resolve(new Map()),
    newColumns: (data) =>
      newCsvColumns(data, (files, layout, fresh) => inspectFields(session, files, layout, fresh, data.source)),
  }),

  async scans(session, data) {
    const scans: Scan[] = [];
    for (const { layout, files } of csvGroups(data.files)) scans.push(await scanOf(session, files, layout, data));
    return scans;
  },
};
