import { sameName } from '@tidegate/core';
import type { FileSource } from '@tidegate/definitions';
import type { CsvLayout, SourceFile } from '@tidegate/sources';
import { findColumn, quoteText, typed } from '@tidegate/sql';
import type { FilesData } from '../engine.js';
import { type Format, groupAlike, misfitsOf, requireOverlap } from './format.js';
import { NO_PARTITIONS, pathList } from './table.files.js';
import { fittingTypesSql, inferredType, isDeclared, isMisfit, readText } from './text.values.js';

function groupsOf({ files }: FilesData): { layout: CsvLayout; files: SourceFile[] }[] {
  return groupAlike(files, ({ layout }) => layout).flatMap(({ key, files: alike }) =>
    key.format === 'csv' && key.names.length > 0 ? [{ layout: key, files: alike }] : [],
  );
}

/** Every field as text, as `f0`, `f1`, ... Nothing is guessed here, and a line that breaks the layout is an error. */
function scan(files: readonly SourceFile[], layout: CsvLayout, source: FileSource): string {
  const fields = layout.names.map((_, index) => `f${index}`);
  const options = [
    `columns = {${fields.map((field) => `${field}: 'VARCHAR'`).join(', ')}}`,
    `header = ${source.header ?? true}, skip = ${layout.skip}, encoding = '${layout.encoding}'`,
    `delim = ${quoteText(layout.separator)}, quote = ${quoteText(source.quote)}, escape = ${quoteText(source.escape)}`,
    `allow_quoted_nulls = false, auto_detect = false, strict_mode = true, ${NO_PARTITIONS}`,
  ];
  const { nullValue } = source;
  const values = fields.map((field) => (nullValue ? `nullif(${field}, ${quoteText(nullValue)}) AS ${field}` : field));
  // A line of nothing but separators is what a spreadsheet writes for an empty row.
  return `(SELECT file_index, ${values.join(', ')}
    FROM read_csv(${pathList(files.map(({ realPath }) => realPath))}, ${options.join(', ')}) AS line
    WHERE coalesce(${fields.map((field) => `line.${field}`).join(', ')}) IS NOT NULL)`;
}

export const csvFormat: Format = {
  /** Types are inferred from every row, not from a sample. */
  async newColumns(session, data) {
    const { source, columns } = data;
    const found: { name: string; findings: (number | null)[] }[] = [];
    for (const { layout, files } of groupsOf(data)) {
      requireOverlap(files, layout.names, [...columns, ...found]);
      const fresh = layout.names
        .map((name, index) => ({ name, field: `f${index}` }))
        .filter(({ name }) => !findColumn(columns, name));
      const tests = source.inferColumnTypes ? fresh.map(({ field }) => fittingTypesSql(field, source)) : [];
      const row =
        tests.length > 0
          ? await session.firstRow(`SELECT ${tests.join(', ')} FROM ${scan(files, layout, source)}`)
          : [];
      fresh.forEach(({ name }, index) => {
        const finding = typeof row[index] === 'number' ? row[index] : null;
        const column = findColumn(found, name);
        if (column) column.findings.push(finding);
        else found.push({ name, findings: [finding] });
      });
    }
    return found.map(({ name, findings }) => ({ name, type: inferredType(findings) }));
  },

  read(_session, data) {
    const { source, columns } = data;
    return groupsOf(data).map(({ layout, files }) => {
      requireOverlap(files, layout.names, columns);
      const fields = layout.names.map((name, index) => {
        const column = findColumn(columns, name);
        const [text, value] = [`f${index}`, `v${index}`];
        const read = column ? readText(text, column.type, source, isDeclared(source, column)) : 'NULL';
        const misfit =
          column?.type.kind === 'string' ? [] : [{ name, when: isMisfit(text, value), json: `to_json(${text})` }];
        return { name, value, select: `${text}, ${read} AS ${value}`, misfit };
      });
      return {
        files,
        from: `(SELECT file_index, ${fields.map(({ select }) => select).join(', ')} FROM ${scan(files, layout, source)})`,
        values: columns.map(
          (column) => fields.find(({ name }) => sameName(name, column.name))?.value ?? typed('NULL', column.type),
        ),
        misfits: misfitsOf(fields.flatMap(({ misfit }) => misfit)),
      };
    });
  },
};
