import type { FileSource } from '@tidegate/definitions';
import type { SourceFile } from '@tidegate/sources';
import {
  arrayOf,
  BIGINT,
  BOOLEAN,
  type Column,
  type DataType,
  DOUBLE,
  findColumn,
  mapList,
  quoteName,
  quoteText,
  raise,
  STRING,
} from '@tidegate/sql';
import type { FilesData } from '../engine.js';
import { type Format, groupAlike, misfitsOf } from './format.js';
import { NO_PARTITIONS, pathList } from './table.files.js';
import { isDeclared, isMisfit, readText } from './text.values.js';

const groupsOf = ({ files }: FilesData) =>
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
    FROM read_json_objects(${pathList(files.map(({ realPath }) => realPath))},
      format = '${isArray ? 'array' : 'unstructured'}', ${NO_PARTITIONS}))`;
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
  const text = `replace(json_extract_string(${json}, '$'), chr(1) || chr(2), '')`;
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

export const jsonFormat: Format = {
  async newColumns(session, data) {
    const rows = groupsOf(data).map(({ key, files }) => `SELECT json FROM ${scan(files, key)}`);
    const [structure] = await session.firstRow(`SELECT json_group_structure(json) FROM (${rows.join(' UNION ALL ')})`);
    return fieldsOf(typeof structure === 'string' ? JSON.parse(structure) : null)
      .filter(({ name }) => !findColumn(data.columns, name))
      .map(({ name, type }) => ({ name, type: data.source.inferColumnTypes ? type : STRING }));
  },

  read(_session, data) {
    const { source, columns } = data;
    const fields = columns.map((column, index) => {
      const json = `parts[${index + 1}]`;
      const { value, misfit } = readJson(json, column.type, source, isDeclared(source, column));
      return { name: column.name, json, value, when: misfit };
    });
    const known = misfitsOf(fields);
    const others = otherKeys('json', columns);
    const misfits = {
      any: `${known.any} OR len(${others}) > 0`,
      entries: `list_concat(${known.entries}, ${mapList(others, (key) => `{k: ${key}, v: json_extract(json, ${pointer(key)})}`)})`,
    };
    const pointers = columns.map(({ name }) => pointer(quoteText(name))).join(', ');
    return groupsOf(data).map(({ key, files }) => ({
      files,
      from: `(SELECT file_index, json, json_extract(json, [${pointers}]) AS parts
        FROM (SELECT file_index, ${MARKED_NUMBERS} AS json FROM ${scan(files, key)}))`,
      values: fields.map(({ value }) => value),
      misfits,
    }));
  },
};
