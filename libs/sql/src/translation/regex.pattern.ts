import type { Place } from '@tidegate/core';
import { unsupported } from '../sql.errors.js';

const LINE_ENDS = '\\n\\r\\x{85}\\x{2028}\\x{2029}';
const SPACES = ' \\t\\n\\x0B\\f\\r';

/** An escape, a whole character class, the opening of a special group, a possessive quantifier, or one character. */
const PIECE = /\\[pP]\{[^}]*\}|\\[^]|\[\^?\]?(?:\\[^]|[^\]\\])*\]|\(\?<?[^]\)?|[*+?}]\+|[^]/gu;

const SAME_ESCAPE = /^\\(?:[dDwWtnrfxAz]|[^A-Za-z\d]|[pP]\{[LNPSZM][a-z]?\})$/u;

/**
 * Rewrites a Java regular expression for RE2, to tell whether text matches. The matched text itself may differ.
 * Whatever the two read differently, and can't be rewritten, is refused.
 */
export function translateRegex(pattern: string, at: Place): string {
  const refuse = (piece: string): never => {
    throw unsupported(at, `"${piece}" in a regular expression`, 'Write the pattern without it.');
  };
  const escape = (piece: string, inClass: boolean) => {
    if (piece === '\\s') return inClass ? SPACES : `[${SPACES}]`;
    if (piece === '\\S' && !inClass) return `[^${SPACES}]`;
    return SAME_ESCAPE.test(piece) ? piece : refuse(piece);
  };
  return pattern.replace(PIECE, (piece) => {
    if (piece === '.') return `[^${LINE_ENDS}]`;
    if (piece === '$') return `(?:\\r\\n|[${LINE_ENDS}])?$`;
    if (piece.startsWith('\\')) return escape(piece, false);
    if (piece.startsWith('[')) {
      if (piece === '[' || /&&|\[/.test(piece.slice(1).replace(/\\[^]/g, ''))) refuse(piece);
      return piece.replace(/\\[pP]\{[^}]*\}|\\[^]/gu, (inner) => escape(inner, true));
    }
    // Java folds the case of ASCII letters only.
    const isSame = piece.startsWith('(?:') || (piece === '(?i)' && /^\p{ASCII}*$/u.test(pattern));
    return Array.from(piece).length === 1 || isSame ? piece : refuse(piece);
  });
}
