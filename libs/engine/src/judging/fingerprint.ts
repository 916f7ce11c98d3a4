import { MAX_PRECISION, type DataType } from '@tidegate/sql';
import type { Phrasebook } from './phrasebook.js';

/** SQL for a hash of a row's values, which is the same on both engines, so that a waiver outlasts a change of engine. */
export function fingerprintOf(
  values: readonly { sql: string; type: DataType }[],
  phrases: Phrasebook,
  depth = 0,
): string {
  const hashes = values.map(({ sql, type }) => hashOf(sql, type, phrases, depth));
  return `md5(concat_ws(',', ${["''", ...hashes].join(', ')}))`;
}

const hashOf = (sql: string, type: DataType, phrases: Phrasebook, depth: number) =>
  `CASE WHEN ${sql} IS NULL THEN '-' ELSE md5(coalesce(${textOf(sql, type, phrases, depth)}, '')) END`;

function textOf(sql: string, type: DataType, phrases: Phrasebook, depth: number): string {
  const item = `h${depth}`;
  const each = (list: string, element: DataType) =>
    `${phrases.join}(${phrases.transform}(${list}, ${phrases.lambda(item, hashOf(item, element, phrases, depth + 1))}), ',')`;
  switch (type.kind) {
    case 'array':
      return each(sql, type.element);
    case 'map':
      return `concat(${each(`map_keys(${sql})`, type.key)}, ${each(`map_values(${sql})`, type.value)})`;
    case 'struct':
      return fingerprintOf(
        type.fields.map((field) => ({ sql: `${sql}[${phrases.text(field.name)}]`, type: field.type })),
        phrases,
        depth,
      );
    case 'float':
    case 'double':
      // Each engine has its own way with the last digits, and with what is no number.
      return `lower(substring(${phrases.printf}('%.14e', CAST(${sql} AS DOUBLE)), 1, CASE WHEN abs(${sql}) = CAST('Infinity' AS DOUBLE) THEN 2 ELSE 30 END))`;
    case 'decimal':
      return `CAST(CAST(${sql} AS DECIMAL(${MAX_PRECISION}, ${type.scale})) AS STRING)`;
    case 'timestamp':
      return `CAST(${phrases.micros}(${sql}) AS STRING)`;
    case 'binary':
      return `hex(${sql})`;
    default:
      return `CAST(${sql} AS STRING)`;
  }
}
