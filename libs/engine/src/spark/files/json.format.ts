import { type FileSource, isRescued } from '@tidegate/connectors';
import { type Column, type DataType, isFloating, isNumeric, sparkText } from '@tidegate/sql';
import { linesOf, NOT_UTF8, NOTHING_TO_FIND, type SparkFormat } from './format.js';
import { readOnSpark } from './text.values.js';

/** SQL for a JSON value as a type. */
interface VariantRead {
  value: string;
  /** True for whatever DuckDB would rescue, or turn into text. */
  rescued: string;
}

/** Reads a variant as a type. A missing value, or JSON's null, is NULL and isn't rescued. `depth` keeps the lambdas' names apart. */
function readVariant(json: string, type: DataType, source: FileSource, depth = 0): VariantRead {
  const { value, rescued } = readPresent(json, type, source, depth);
  const isAbsent = `coalesce(is_variant_null(${json}), true)`;
  return {
    value: `if(${json} IS NULL OR ${isAbsent}, NULL, ${value})`,
    rescued: `(${json} IS NOT NULL AND NOT ${isAbsent} AND coalesce(${rescued}, true))`,
  };
}

function readPresent(json: string, type: DataType, source: FileSource, depth: number): VariantRead {
  const item = `e${depth}`;
  const entries = `try_variant_get(${json}, '$', 'map<string, variant>')`;
  if (type.kind === 'struct') return readStruct(entries, type.fields, source, depth);
  if (type.kind === 'array') {
    const list = `try_variant_get(${json}, '$', 'array<variant>')`;
    const inner = readVariant(item, type.element, source, depth + 1);
    return {
      value: `transform(${list}, ${item} -> ${inner.value})`,
      rescued: `exists(${list}, ${item} -> ${inner.rescued})`,
    };
  }
  if (type.kind === 'map' && type.key.kind === 'string') {
    const inner = readVariant(item, type.value, source, depth + 1);
    return {
      value: `transform_values(${entries}, (k${depth}, ${item}) -> ${inner.value})`,
      rescued: `exists(map_values(${entries}), ${item} -> ${inner.rescued})`,
    };
  }
  return readScalar(json, type, source);
}

/** `entries` is SQL for the object as a map of variants. */
function readStruct(entries: string, columns: readonly Column[], source: FileSource, depth: number): VariantRead {
  const fields = columns.map(({ name, type }) => ({
    name: sparkText(name),
    ...readVariant(`try_element_at(${entries}, ${sparkText(name)})`, type, source, depth + 1),
  }));
  const names = fields.map(({ name }) => name).join(', ');
  const ignoresOtherKeys = depth === 0 && source.evolution === 'none';
  const hasWrongShape = ignoresOtherKeys
    ? `${entries} IS NULL`
    : `size(array_except(map_keys(${entries}), array(${names}))) > 0`;
  return {
    value: `named_struct(${fields.map(({ name, value }) => `${name}, ${value}`).join(', ')})`,
    rescued: [hasWrongShape, ...fields.map(({ rescued }) => rescued)].join(' OR '),
  };
}

function readScalar(json: string, type: DataType, source: FileSource): VariantRead {
  const text = `CAST(${json} AS string)`;
  const value = readOnSpark(text, type, source, true);
  const doesNotFit = type.kind === 'string' ? 'false' : isRescued(text, value);
  return { value, rescued: `NOT (${isExact(json, type)}) OR ${doesNotFit}` };
}

/** SQL that tests whether a variant still has all that the type needs. A variant keeps a fraction's value, and not its digits. */
function isExact(json: string, type: DataType): string {
  if (isFloating(type)) return 'true';
  const kind = `schema_of_variant(${json})`;
  return isNumeric(type) ? `${kind} <> 'DOUBLE'` : `${kind} IN ('STRING', 'BIGINT', 'BOOLEAN')`;
}

/** Spark reads JSON only as one object on each line, with a declared schema that all of it fits. */
export const sparkJson: SparkFormat = {
  survey: () => NOTHING_TO_FIND,

  async scans(session, { source, columns, files }) {
    if (files.length === 0) return [];
    const row = readVariant('json', { kind: 'struct', fields: columns }, source);
    const isRow = "value RLIKE '[^ \\t]'";
    const faults = [
      NOT_UTF8,
      {
        when: `${isRow} AND (json IS NULL OR NOT startswith(ltrim(value), '{'))`,
        reason: 'has a line that is not one JSON object',
      },
      { when: row.rescued, reason: "has a key that its schema lacks, or a value that doesn't fit its type" },
    ];
    const lines = await linesOf(session, files, 'try_parse_json(value) AS json');
    const from = `(SELECT *, ${row.value} AS parsed FROM ${lines})`;
    const values = columns.map(({ name }) => `parsed[${sparkText(name)}]`);
    return [{ files, from, isRow, faults, rescuedValues: [], values }];
  },
};
