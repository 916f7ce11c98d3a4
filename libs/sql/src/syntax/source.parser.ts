import { unsupported } from '../sql.errors.js';
import type { FilesSource, Source } from './ast.js';
import type { TokenCursor } from './token.cursor.js';

/** A table, a system table or a table function, with or without STREAM. */
export function parseSource(cursor: TokenCursor): Source {
  const at = cursor.at;
  if (cursor.sees('STREAM') && (cursor.sees('(', 1) || cursor.seesName(1))) {
    cursor.take();
    const source = cursor.sees('(') ? cursor.parenthesized(() => plainSource(cursor)) : plainSource(cursor);
    if (source.kind === 'system' || (source.kind === 'table' && source.quarantine)) {
      const what = source.kind === 'system' ? 'a system table' : 'a quarantine';
      throw unsupported(at, `STREAM of ${what}`, 'Read it in a materialized view.');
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
  const system = (name: string, pipeline?: string): Source => ({
    kind: 'system',
    name,
    pipeline,
    bounds: [],
    stream: false,
    at,
  });
  if (cursor.accept('EVENT_LOG (')) {
    const pipeline = cursor.string("a pipeline's name in quotes");
    cursor.expect(')');
    return system('pipeline_events', pipeline);
  }
  const quarantine = cursor.accept('QUARANTINE (') !== undefined;
  const parts = cursor.dottedName('a table');
  const systemName = /^system\.(?:lakeflow\.)?(.+)$/.exec(parts.join('.').toLowerCase())?.[1];
  if (systemName && !quarantine) return system(systemName);
  if (quarantine) cursor.expect(')');
  else if (cursor.sees('(')) {
    throw unsupported(
      at,
      `The table function ${parts.join('.')}`,
      'There are read_files, quarantine, event_log and range.',
    );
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
