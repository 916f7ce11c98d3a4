import { unsupported } from '../sql.errors.js';
import type { FilesSource, Option, Source } from './ast.js';
import type { TokenCursor } from './token.cursor.js';

/** Parses a table, a system table or a table function, with or without STREAM. */
export function parseSource(cursor: TokenCursor): Source {
  const at = cursor.at;
  if (!cursor.sees('STREAM') || !(cursor.sees('(', 1) || cursor.seesName(1))) return plainSource(cursor);
  cursor.take();
  const read = () => withStreamOptions(cursor, plainSource(cursor));
  const source = cursor.sees('(') ? withStreamOptions(cursor, cursor.parenthesized(read)) : read();
  if (source.kind === 'system' || (source.kind === 'table' && source.quarantine)) {
    const what = source.kind === 'system' ? 'a system table' : 'a quarantine';
    throw unsupported(at, `STREAM of ${what}`, 'Read it in a materialized view.');
  }
  return { ...source, stream: true };
}

/** Parses `WITH (skipChangeCommits)`, with or without quotes and a value. */
function withStreamOptions(cursor: TokenCursor, source: Source): Source {
  if (source.kind !== 'table' || !cursor.accept('WITH (')) return source;
  const { text, at } = cursor.take();
  if (text.toLowerCase() !== 'skipchangecommits') {
    throw unsupported(at, `The option ${text} of a stream`, 'There is only skipChangeCommits.');
  }
  cursor.accept('=', '=>');
  const value = cursor.sees(')') ? 'true' : parseSettingValue(cursor).toLowerCase();
  if (value !== 'true' && value !== 'false') {
    throw unsupported(at, `skipChangeCommits = ${value}`, 'Use true or false.');
  }
  cursor.expect(')');
  return { ...source, skipsChanges: value === 'true' };
}

function plainSource(cursor: TokenCursor): Source {
  const at = cursor.at;
  const system = (name: string, pipeline?: string): Source => ({
    kind: 'system',
    name,
    pipeline,
    bounds: [],
    stream: false,
    at,
  });
  if (cursor.peek().kind === 'string') throw unsupported(at, 'A path as a table', "Use read_files('path').");
  const call = cursor.accept('READ_FILES (', 'CLOUD_FILES (', 'READ_POSTGRES (', 'READ_PROGRAM (', 'EVENT_LOG (');
  if (call === 'READ_FILES (') {
    return { kind: 'files', path: cursor.string('a path in quotes'), options: namedOptions(cursor), stream: false, at };
  }
  if (call === 'CLOUD_FILES (') {
    return { kind: 'files', path: cursor.string('a path in quotes'), options: cloudOptions(cursor), stream: true, at };
  }
  if (call === 'READ_POSTGRES (') {
    return {
      kind: 'postgres',
      connection: cursor.string("a connection's name in quotes"),
      options: namedOptions(cursor),
      bounds: [],
      stream: false,
      at,
    };
  }
  if (call === 'READ_PROGRAM (') {
    const name = cursor.string("a program's name in quotes");
    cursor.expect(')');
    return { kind: 'program', name, stream: false, at };
  }
  if (call === 'EVENT_LOG (') {
    const pipeline = cursor.string("a pipeline's name in quotes");
    cursor.expect(')');
    return system('pipeline_events', pipeline);
  }

  const quarantine = cursor.accept('QUARANTINE (') !== undefined;
  const format = ['csv', 'json', 'parquet', 'delta', 'text', 'binaryFile'].find((name) =>
    cursor.sees(`${name.toUpperCase()} .`),
  );
  if (format && !quarantine && cursor.peek(2).kind === 'quoted' && /[/.]/.test(cursor.peek(2).text)) {
    return filesByFormat(cursor, format);
  }
  const parts = cursor.dottedName('a table');
  const systemName = /^system\.(?:lakeflow\.)?(.+)$/.exec(parts.join('.').toLowerCase())?.[1];
  if (systemName && !quarantine) return system(systemName);
  if (quarantine) cursor.expect(')');
  else if (cursor.sees('(')) {
    throw unsupported(
      at,
      `The table function ${parts.join('.')}`,
      'There are read_files, cloud_files, read_postgres, read_program, quarantine, event_log and range.',
    );
  }
  return { kind: 'table', parts, stream: false, quarantine, bounds: [], at };
}

/** Parses ``json.`path` ``. Spark reads CSV that way as text, with no header. */
function filesByFormat(cursor: TokenCursor, format: string): FilesSource {
  const { at } = cursor;
  const [, path = ''] = cursor.dottedName('a path');
  const implied = format === 'csv' ? ['header', 'inferColumnTypes'] : [];
  const options = implied.map((name) => ({ name, value: 'false', isImplied: true, at }));
  return { kind: 'files', path, options: [{ name: 'format', value: format, at }, ...options], stream: false, at };
}

const withoutPrefix = (name: string) => name.replace(/^cloudFiles\./i, '');

function namedOptions(cursor: TokenCursor): Option[] {
  const options: Option[] = [];
  while (cursor.expect(',', ')') === ',') {
    const at = cursor.at;
    const name = withoutPrefix(cursor.dottedName("an option, such as format => 'csv'").join('.'));
    cursor.expect('=>');
    options.push({ name, value: parseSettingValue(cursor), at });
  }
  return options;
}

/** Parses what follows the path of `cloud_files`: the format, and a map of options. Unlike `read_files`, it infers types only if told to. */
function cloudOptions(cursor: TokenCursor): Option[] {
  cursor.expect(',');
  const at = cursor.at;
  const options = [{ name: 'format', value: cursor.string('a format in quotes'), at }];
  if (cursor.accept(', MAP (') && !cursor.accept(')')) {
    do {
      const place = cursor.at;
      const name = withoutPrefix(cursor.string('an option in quotes'));
      cursor.expect(',');
      options.push({ name, value: parseSettingValue(cursor), at: place });
    } while (cursor.expect(',', ')') === ',');
  }
  cursor.expect(')');
  const defaults = Object.entries({ inferColumnTypes: 'false', rescuedDataColumn: '_rescued_data' })
    .filter(([name]) => !options.some((option) => option.name.toLowerCase() === name.toLowerCase()))
    .map(([name, value]) => ({ name, value, isImplied: true, at }));
  return [...options, ...defaults];
}

/** Parses the value of an option or a table property, as text. */
export function parseSettingValue(cursor: TokenCursor): string {
  if (cursor.peek().kind === 'number') return cursor.take().text;
  return cursor.accept('TRUE', 'FALSE')?.toLowerCase() ?? cursor.string('text in quotes, a number, true or false');
}
