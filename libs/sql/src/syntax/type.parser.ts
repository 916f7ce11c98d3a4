import { suggest } from '@tidegate/core';
import {
  arrayOf,
  type Column,
  type DataType,
  decimal,
  findRepeated,
  MAX_PRECISION,
  type SimpleKind,
} from '../data-type.js';
import { invalidSql, unsupported } from '../sql.errors.js';
import type { TokenCursor } from './token.cursor.js';

const SIMPLE_TYPES = new Map<string, SimpleKind>([
  ['BOOLEAN', 'boolean'],
  ['TINYINT', 'tinyint'],
  ['BYTE', 'tinyint'],
  ['SMALLINT', 'smallint'],
  ['SHORT', 'smallint'],
  ['INT', 'int'],
  ['INTEGER', 'int'],
  ['BIGINT', 'bigint'],
  ['LONG', 'bigint'],
  ['FLOAT', 'float'],
  ['REAL', 'float'],
  ['DOUBLE', 'double'],
  ['STRING', 'string'],
  ['BINARY', 'binary'],
  ['DATE', 'date'],
  ['TIMESTAMP', 'timestamp'],
  ['TIMESTAMP_LTZ', 'timestamp'],
]);

export function parseType(cursor: TokenCursor): DataType {
  const at = cursor.at;
  const name = cursor.name('a type').toUpperCase();
  const kind = SIMPLE_TYPES.get(name);
  if (kind) return { kind };
  switch (name) {
    case 'DECIMAL':
    case 'DEC':
    case 'NUMERIC': {
      const size = cursor.sees('(') ? cursor.parenthesized(() => cursor.list(() => Number(cursor.wholeNumber()))) : [];
      const [precision = 10, scale = 0] = size;
      if (size.length > 2 || precision < 1 || precision > MAX_PRECISION || scale > precision) {
        throw invalidSql(at, `Write DECIMAL(p, s), with p from 1 to ${MAX_PRECISION} and s at most p.`);
      }
      return decimal(precision, scale);
    }
    case 'ARRAY':
      return inAngles(cursor, () => arrayOf(parseType(cursor)));
    case 'MAP':
      return inAngles(cursor, () => {
        const key = parseType(cursor);
        cursor.expect(',');
        return { kind: 'map', key, value: parseType(cursor) };
      });
    case 'STRUCT':
      return inAngles(cursor, () => ({ kind: 'struct', fields: parseColumns(cursor) }));
    case 'VARCHAR':
    case 'CHAR':
      throw unsupported(at, `The type ${name}`, 'Use STRING.');
    default:
      throw unsupported(at, `The type ${name}`, suggest(name, [...SIMPLE_TYPES.keys(), 'DECIMAL', 'ARRAY', 'STRUCT']));
  }
}

/** `name type, ...`, as in a schema or a struct. */
export function parseColumns(cursor: TokenCursor): Column[] {
  const at = cursor.at;
  const columns = cursor.list(() => {
    const name = cursor.name('a column name');
    cursor.accept(':');
    return { name, type: parseType(cursor) };
  });
  const repeated = findRepeated(columns);
  if (repeated) throw invalidSql(at, `The column "${repeated.name}" is listed twice. Remove one.`);
  return columns;
}

function inAngles(cursor: TokenCursor, inside: () => DataType): DataType {
  cursor.expect('<');
  const type = cursor.nested(inside);
  cursor.expect('>');
  return type;
}
