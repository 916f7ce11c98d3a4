import { type FileSource, isDeclared, type SourceFile } from '@tidegate/connectors';
import { required } from '@tidegate/core';
import { type Column, isDatetime, mapList, quoteText } from '@tidegate/sql';
import { itemsOf } from '../cell.converter.js';
import { type FieldReader, FieldSets, inList, readTexts } from './field.sets.js';
import { type FileGroup, type Format, groupBySpelling } from './format.js';
import { neededJsonTypes, newJsonColumns } from './json.inference.js';
import { jsonGroups, objectScan, partsScan } from './json.scan.js';
import { hasOtherKeys, jsonReader, otherKeys, pointer, textOf } from './json.values.js';
import { readSpelled, type Spellings } from './spelling.profiler.js';

export const jsonFormat: Format = {
  async names(session, data) {
    const found: { files: SourceFile[]; names: string[] }[] = [];
    for (const { key, files } of jsonGroups(data.files)) {
      const keys = `SELECT DISTINCT file_index, unnest(json_keys(json)) AS name FROM ${objectScan(files, key)}`;
      const result = await session.read(
        `SELECT file_index, list(name ORDER BY name) FROM (${keys}) GROUP BY 1 ORDER BY 1`,
      );
      for (const [index, names] of result.getRows())
        found.push({ files: files.slice(Number(index), Number(index) + 1), names: itemsOf(names).map(String) });
    }
    return found;
  },

  async newColumns(session, data) {
    const columns = await newJsonColumns(session, data);
    return { columns, isOdd: false };
  },

  neededTypes: neededJsonTypes,

  texts: ({ files: all, columns }) =>
    jsonGroups(all).map(({ key, files }) => ({
      files,
      from: partsScan(files, key, columns),
      fields: columns.map((column, index) => ({ column, text: textOf(`parts[${index + 1}]`) })),
    })),

  read: (_session, { source, columns, files: all }) =>
    groupBySpelling(all).flatMap(({ key: spellings, files: spelledAlike }) =>
      jsonGroups(spelledAlike).map(({ key: isArray, files }) => {
        const readers = columns.map((column) => readerOf(column, source, required(files[0], 'a file'), spellings));
        return readGroup(files, isArray, columns, new FieldSets(readers), source);
      }),
    ),

  trial: (file) => jsonGroups([file]).map(({ key }) => `SELECT count(json) FROM ${objectScan([file], key)}`)[0],
};

/** The reader of one column. Only the dates at the top of a row can be spelled in other ways. */
function readerOf(column: Column, source: FileSource, file: SourceFile, spellings: Spellings | undefined): FieldReader {
  if (!isDatetime(column.type)) return jsonReader(column.type, source, isDeclared(source, column));
  const read = (text: string) => readSpelled(text, column, source, file, spellings);
  return { key: read('text'), readAll: (list) => readTexts(mapList(list, textOf), read) };
}

function readGroup(
  files: SourceFile[],
  isArray: boolean,
  columns: readonly Column[],
  sets: FieldSets,
  { evolution }: FileSource,
): FileGroup {
  const names = `[${columns.map(({ name }) => quoteText(name)).join(', ')}]`;
  const rescuedValues = {
    any: sets.anyRescued('results'),
    entries: mapList(
      sets.rescuedPositions('results'),
      (position) => `{k: ${names}[${position}], v: parts[${position}]}`,
    ),
  };
  if (evolution !== 'none') {
    const others = mapList(otherKeys('json', columns), (key) => `{k: ${key}, v: json_extract(json, ${pointer(key)})}`);
    rescuedValues.any = `${rescuedValues.any} OR ${hasOtherKeys('json', columns)}`;
    rescuedValues.entries = `list_concat(${rescuedValues.entries}, ${others})`;
  }
  return {
    files,
    from: `(SELECT *, ${sets.read(inList('parts'))} AS results FROM ${partsScan(files, isArray, columns)})`,
    values: columns.map((_, index) => sets.value('results', index)),
    rescuedValues,
  };
}
