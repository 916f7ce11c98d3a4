import { MAX_ROW_BYTES, required } from '@tidegate/core';
import type { FileSource } from '@tidegate/definitions';
import type { SourceFile } from '@tidegate/sources';
import {
  arrayOf,
  BIGINT,
  BOOLEAN,
  DOUBLE,
  findColumn,
  isDatetime,
  isNumeric,
  mapList,
  quoteName,
  quoteText,
  raise,
  STRING,
  type Column,
  type DataType,
} from '@tidegate/sql';
import { groupAlike } from '../../reading/file.groups.js';
import { isDeclared, isMisfit } from '../../reading/plain.patterns.js';
import { itemsOf } from '../cell.converter.js';
import { NO_PARTITIONS, pathList } from '../table.files.js';
import { groupBySpelling, misfitsOf, type Format } from './format.js';
import { readSpelled } from './spelling.profiler.js';
import { readText } from './text.values.js';

const groupsOf = (files: readonly SourceFile[]) =>
  groupAlike(files, ({ layout }) => layout.format === 'json' && layout.isArray);

/** Each top-level object as `json`. */
function scan(files: readonly SourceFile[], isArray: boolean): string {
  const name = `[${files.map(({ path }) => quoteText(path)).join(', ')}][CAST(file_index AS BIGINT) + 1]`;
  const refusal = raise(
    'unreadable_file',
    "Can't read {}: it holds a value that is not an object, as each row must be.",
    name,
  );
  return `(SELECT file_index, CASE WHEN starts_with(json, '{') THEN json ELSE ${refusal} END AS json
    FROM read_json_objects(${pathList(files.map(({ readPath }) => readPath))},
      format = '${isArray ? 'array' : 'unstructured'}', maximum_object_size = ${MAX_ROW_BYTES}, ${NO_PARTITIONS}))`;
}

const SCALAR_TYPES: Readonly<Record<string, DataType>> = { UBIGINT: BIGINT, BIGINT, HUGEINT: BIGINT, DOUBLE, BOOLEAN };

/** From DuckDB's description of a structure. A value whose kind varies is kept as its text. */
function typeOf(structure: unknown): DataType {
  if (typeof structure === 'string') return SCALAR_TYPES[structure] ?? STRING;
  if (Array.isArray(structure)) return arrayOf(typeOf(structure[0]));
  const fields = fieldsOf(structure);
  return fields.length > 0 ? { kind: 'struct', fields } : STRING;
}

/** Of keys that differ only in case, the first makes the column, and the others are rescued. */
function fieldsOf(structure: unknown): Column[] {
  const entries = typeof structure === 'object' && structure !== null ? Object.entries(structure) : [];
  const fields = entries.filter(([name]) => name !== '').map(([name, inner]) => ({ name, type: typeOf(inner) }));
  return fields.filter((field) => findColumn(fields, field.name) === field);
}

const pointer = (key: string) => `'/' || replace(replace(${key}, '~', '~0'), '/', '~1')`;

const otherKeys = (json: string, fields: readonly Column[]) =>
  `list_filter(json_keys(${json}), lambda key: key NOT IN (${fields.map(({ name }) => quoteText(name)).join(', ')}))`;

const textOf = (json: string) => `replace(json_extract_string(${json}, '$'), chr(1) || chr(2), '')`;

function readJson(
  json: string,
  type: DataType,
  source: FileSource,
  declared: boolean,
): { value: string; misfit: string } {
  const isNot = (kind: string) => `coalesce(json_type(${json}) NOT IN ('${kind}', 'NULL'), false)`;
  if (type.kind === 'array') {
    const each = (part: 'value' | 'misfit') =>
      mapList(`json_extract(${json}, '$[*]')`, (element) => readJson(element, type.element, source, declared)[part]);
    return {
      value: `CASE WHEN json_type(${json}) = 'ARRAY' THEN ${each('value')} END`,
      misfit: `(${isNot('ARRAY')} OR coalesce(list_contains(${each('misfit')}, true), false))`,
    };
  }
  if (type.kind === 'map' && type.key.kind === 'string') {
    const each = (part: 'value' | 'misfit') =>
      mapList(
        `json_keys(${json})`,
        (key) => readJson(`json_extract(${json}, ${pointer(key)})`, type.value, source, declared)[part],
      );
    return {
      value: `CASE WHEN json_type(${json}) = 'OBJECT' THEN map(json_keys(${json}), ${each('value')}) END`,
      misfit: `(${isNot('OBJECT')} OR coalesce(list_contains(${each('misfit')}, true), false))`,
    };
  }
  if (type.kind === 'struct') {
    const fields = type.fields.map((field) => ({
      name: field.name,
      ...readJson(`json_extract(${json}, ${pointer(quoteText(field.name))})`, field.type, source, declared),
    }));
    const packed = fields.map(({ name, value }) => `${quoteName(name)} := ${value}`).join(', ');
    const misfits = [
      isNot('OBJECT'),
      `coalesce(len(${otherKeys(json, type.fields)}) > 0, false)`,
      ...fields.map(({ misfit }) => misfit),
    ];
    return {
      value: `CASE WHEN json_type(${json}) = 'OBJECT' THEN struct_pack(${packed}) END`,
      misfit: `(${misfits.join(' OR ')})`,
    };
  }
  const text = textOf(json);
  const value = readText(type.kind === 'string' ? unmarkNumbers(text) : text, type, source, declared);
  return { value, misfit: type.kind === 'string' ? 'false' : isMisfit(text, value) };
}

/**
 * DuckDB reads a JSON fraction as a double, which would change 1.10 and lose the end of a long one. So each first becomes
 * a string that starts with a mark. chr(1) and chr(2) can't stand raw in JSON, and so serve as brackets on the way.
 */
const MARKED_NUMBERS = String.raw`CAST(replace(replace(replace(
  regexp_replace(json, '("(?:[^"\\]|\\.)*")|(-?\d+[.eE][\d.eE+-]*)', '\1' || chr(1) || '\2' || chr(2), 'g'),
  chr(1) || chr(2), ''), chr(1), '"${'\\'}u0001${'\\'}u0002'), chr(2), '"') AS JSON)`;

/** Makes numbers again of the marked strings in a JSON text. */
export const unmarkNumbers = (text: string) =>
  String.raw`regexp_replace(${text}, '"\\u0001\\u0002([^"]*)"', '\1', 'g')`;

/** The rows, with `parts`: the value of each of these columns. */
function partsScan(files: readonly SourceFile[], isArray: boolean, columns: readonly Column[], where = 'true'): string {
  const pointers = columns.map(({ name }) => pointer(quoteText(name))).join(', ');
  return `(SELECT file_index, json, json_extract(json, [${pointers}]) AS parts
    FROM (SELECT file_index, ${MARKED_NUMBERS} AS json FROM ${scan(files, isArray)} WHERE ${where}))`;
}

const partOf = (index: number) => `parts[${index + 1}]`;

function numbersAsText(type: DataType): DataType {
  if (type.kind === 'array') return arrayOf(numbersAsText(type.element));
  if (type.kind !== 'struct') return isNumeric(type) ? STRING : type;
  return { ...type, fields: type.fields.map((field) => ({ ...field, type: numbersAsText(field.type) })) };
}

export const jsonFormat: Format = {
  async names(session, data) {
    const found: { files: SourceFile[]; names: string[] }[] = [];
    for (const { key, files } of groupsOf(data.files)) {
      const keys = `SELECT DISTINCT file_index, unnest(json_keys(json)) AS name FROM ${scan(files, key)}`;
      const result = await session.read(
        `SELECT file_index, list(name ORDER BY name) FROM (${keys}) GROUP BY 1 ORDER BY 1`,
      );
      for (const [index, names] of result.getRows())
        found.push({ files: files.slice(Number(index), Number(index) + 1), names: itemsOf(names).map(String) });
    }
    return found;
  },

  async newColumns(session, { source, files: all, columns: known }) {
    const union = (select: (files: SourceFile[], isArray: boolean) => string) =>
      `(${groupsOf(all)
        .map(({ key, files }) => `SELECT * FROM ${select(files, key)}`)
        .join(' UNION ALL ')})`;
    const [structure] = await session.firstRow(`SELECT json_group_structure(json) FROM ${union(scan)}`);
    const columns = fieldsOf(typeof structure === 'string' ? JSON.parse(structure) : null)
      .filter(({ name }) => !findColumn(known, name))
      .map(({ name, type }) => ({ name, type: source.inferColumnTypes ? type : STRING }));
    if (!source.inferColumnTypes || columns.length === 0) return { columns, isOdd: false };

    // A number with more digits than its type can hold is kept as text, as a long id must be.
    const tests = columns.map(({ type }, index) => `bool_or(${readJson(partOf(index), type, source, false).misfit})`);
    const long = union((files, isArray) => partsScan(files, isArray, columns, "regexp_matches(json, '\\d[\\d.]{15}')"));
    const misfits = await session.firstRow(`SELECT ${tests.join(', ')} FROM ${long}`);
    return {
      columns: columns.map(({ name, type }, index) => ({ name, type: misfits[index] ? numbersAsText(type) : type })),
      isOdd: false,
    };
  },

  texts: ({ files: all, columns }) =>
    groupsOf(all).map(({ key, files }) => ({
      files,
      from: partsScan(files, key, columns),
      fields: columns.map((column, index) => ({ column, text: textOf(partOf(index)) })),
    })),

  read(_session, { source, columns, files: all }) {
    const groups = groupBySpelling(all).flatMap(({ key, files }) =>
      groupsOf(files).map((group) => ({ ...group, spellings: key })),
    );
    return groups.map(({ key, files, spellings }) => {
      const fields = columns.map((column, index) => {
        const [name, json] = [column.name, partOf(index)];
        if (!isDatetime(column.type)) {
          const { value, misfit } = readJson(json, column.type, source, isDeclared(source, column));
          return { name, json, value, when: misfit };
        }
        const value = readSpelled(textOf(json), column, source, required(files[0], 'a file'), spellings);
        return { name, json, value, when: isMisfit(textOf(json), value) };
      });
      const known = misfitsOf(fields);
      const others = otherKeys('json', columns);
      const misfits = {
        any: `${known.any} OR len(${others}) > 0`,
        entries: `list_concat(${known.entries}, ${mapList(others, (name) => `{k: ${name}, v: json_extract(json, ${pointer(name)})}`)})`,
      };
      const values = fields.map(({ value }) => value);
      return {
        files,
        from: partsScan(files, key, columns),
        values,
        misfits: source.evolution === 'none' ? known : misfits,
      };
    });
  },

  trial: (file) => groupsOf([file]).map(({ key }) => `SELECT count(json) FROM ${scan([file], key)}`)[0],
};
