import { unsupported } from '../sql.errors.js';
import type { FilesSource, Source } from './ast.js';
import type { TokenCursor } from './token.cursor.js';

/** A table, `quarantine(table)` or `read_files(...)`, with or without STREAM. */
export function parseSource(cursor: TokenCursor): Source {
  const at = cursor.at;
  if (cursor.sees('STREAM') && (cursor.sees('(', 1) || cursor.seesName(1))) {
    cursor.take();
    const source = cursor.sees('(') ? cursor.parenthesized(() => plainSource(cursor)) : plainSource(cursor);
    if (source.kind === 'table' && source.quarantine) {
      throw unsupported(at, 'STREAM of a quarantine', 'Read it in a materialized view.');
    }
    return { ...source, stream: true };
  }
  return plainSource(cursor);
}

function plainSource(cursor: TokenCursor): Source {
  const at = cursor.at;
  if (cursor.peek().kind === 'string') throw unsupported(at, 'A path as a table', "Use read_files('path').");
  if (cursor.accept('READ_FILES (')) {
    const path = cursor.string('a path in quotes');
    const options: FilesSource['options'] = [];
    while (cursor.expect(',', ')') === ',') options.push(option(cursor));
    return { kind: 'files', path, options, stream: false, at };
  }
  const quarantine = cursor.accept('QUARANTINE (') !== undefined;
  const parts = cursor.dottedName('a table');
  if (quarantine) cursor.expect(')');
  else if (cursor.sees('(')) {
    throw unsupported(at, `The table function ${parts.join('.')}`, 'There are read_files, quarantine and range.');
  }
  return { kind: 'table', parts, stream: false, quarantine, at };
}

function option(cursor: TokenCursor): FilesSource['options'][number] {
  const at = cursor.at;
  const name = cursor.name("an option, such as format => 'csv'");
  cursor.expect('=>');
  return { name, value: parseSettingValue(cursor), at };
}

/** The value of an option or a table property, as text. */
export function parseSettingValue(cursor: TokenCursor): string {
  if (cursor.peek().kind === 'number') return cursor.take().text;
  return cursor.accept('TRUE', 'FALSE')?.toLowerCase() ?? cursor.string('text in quotes, a number, true or false');
}
