import type { Place } from '@tidegate/core';
import { unsupported } from '../sql.errors.js';
import { quoteText } from './duckdb.text.js';

/** Spark's pattern letters, with DuckDB's code for each and, where it can be read too, the text that it matches. */
const FIELDS = new Map<string, { code: string; text?: string }>([
  ['yyyy', { code: '%Y', text: '\\d{4}' }],
  ['yy', { code: '%y' }],
  ['MMMM', { code: '%B', text: '[A-Za-z]+' }],
  ['MMM', { code: '%b', text: '[A-Za-z]{3}' }],
  ['MM', { code: '%m', text: '\\d\\d' }],
  ['M', { code: '%-m', text: '\\d\\d?' }],
  ['dd', { code: '%d', text: '\\d\\d' }],
  ['d', { code: '%-d', text: '\\d\\d?' }],
  ['DDD', { code: '%j' }],
  ['EEEE', { code: '%A' }],
  ['EEE', { code: '%a' }],
  ['E', { code: '%a' }],
  ['HH', { code: '%H', text: '(?:[01]\\d|2[0-3])' }],
  ['H', { code: '%-H', text: '(?:[01]?\\d|2[0-3])' }],
  ['hh', { code: '%I', text: '\\d\\d' }],
  ['h', { code: '%-I', text: '\\d\\d?' }],
  ['mm', { code: '%M', text: '\\d\\d' }],
  ['m', { code: '%-M', text: '\\d\\d?' }],
  ['ss', { code: '%S', text: '\\d\\d' }],
  ['s', { code: '%-S', text: '\\d\\d?' }],
  ['SSS', { code: '%g', text: '\\d{1,3}' }],
  ['SSSSSS', { code: '%f', text: '\\d{1,6}' }],
  ['a', { code: '%p', text: '(?i:am|pm)' }],
]);

/** A run of one letter or an optional section's bracket; quoted text; or any other character. */
const PIECE = /(([A-Za-z])\2*|[[\]{}#])|'((?:[^']|'')*)'|([^'])|'/gu;

function translate(pattern: string, at: Place, use: 'write' | 'read') {
  const pieces = [...pattern.matchAll(PIECE)].map(([piece, letters, , quoted, other]) => {
    const plain = quoted === '' ? "'" : (quoted?.replaceAll("''", "'") ?? other);
    if (plain !== undefined) {
      return { code: plain.replaceAll('%', '%%'), text: plain.replace(/[!-/:-@[-`{-~]/g, '\\$&') };
    }
    const field = FIELDS.get(letters ?? '');
    if (field && (use === 'write' || field.text)) return field;
    const known = [...FIELDS].filter(([, { text }]) => use === 'write' || text).map(([name]) => name);
    throw unsupported(at, `"${piece}" in the pattern "${pattern}"`, `Use ${known.join(' ')}, and 'quote' other text.`);
  });
  return {
    format: pieces.map(({ code }) => code).join(''),
    text: pieces.map(({ text }) => text).join(''),
  };
}

export function formatWithPattern(timestamp: string, pattern: string, at: Place): string {
  return `strftime(${timestamp}, ${quoteText(translate(pattern, at, 'write').format)})`;
}

/** Gives a timestamp, or NULL for text that doesn't match. It names `sql` twice. */
export function parseWithPattern(sql: string, pattern: string, at: Place): string {
  const { format, text } = translate(pattern, at, 'read');
  if (/%-?I/.test(format) && !format.includes('%p'))
    throw unsupported(at, `h without a, in "${pattern}",`, 'Use H for a 24-hour clock.');
  // Without a year, Spark starts from 1970 and DuckDB from 1900.
  const [year, yearCode] = format.replaceAll('%%', '').includes('%Y') ? ['', ''] : ["'1970|' || ", '%Y|'];
  const parsed = `try_strptime(${year}${sql}, ${quoteText(yearCode + format)})`;
  return `CASE WHEN regexp_full_match(${sql}, ${quoteText(text)}) THEN ${parsed} END`;
}
