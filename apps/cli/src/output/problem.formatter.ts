import { formatPlace, type Problem } from '@tidegate/core';
import stringWidth from 'string-width';
import { printable, styled } from './text.js';

const CONTEXT = 60;

/** Each problem as `file:line:column: error: ...`, as compilers write them, over the line that it points at. */
export function formatProblems(
  severity: 'error' | 'warning',
  problems: readonly Problem[],
  sources: Readonly<Record<string, string>>,
): string {
  return problems
    .flatMap((problem) => {
      const { code, message, file, line = 0, column = 1 } = problem;
      const label = styled(severity === 'error' ? 'red' : 'yellow', severity);
      const head = `${file ? `${printable(formatPlace(problem))}: ` : ''}${label}: ${printable(message)} [${code}]`;
      const text = sources[file ?? '']?.split(/\r\n|\r|\n/)[line - 1]?.replaceAll('\t', ' ');
      if (!text?.trim()) return [head];
      const before = printable(text.slice(Math.max(0, column - 1 - CONTEXT), column - 1));
      return [
        head,
        `    ${before}${printable(text.slice(column - 1, column + CONTEXT))}`,
        `    ${' '.repeat(stringWidth(before))}^`,
      ];
    })
    .join('\n');
}
