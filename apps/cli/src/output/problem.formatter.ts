import { formatPlace, type Problem } from '@tidegate/core';
import stringWidth from 'string-width';
import { printable, styled } from './text.js';

const CONTEXT = 60;

const MIN_MATCH = 4;

/** Moves a problem in compiled SQL to the TypeScript, where the text around it stands there just once. */
function inTypeScript(problem: Problem, sources: Readonly<Record<string, string>>): Problem {
  const { file = '', line = 1, column = 1 } = problem;
  const original = file.replace(/(?<=\.ts)\.sql$/, '');
  const [sql = '', script] = [sources[file]?.split('\n')[line - 1], sources[original]];
  if (original === file || script === undefined) return problem;
  let [start, end] = [column - 1, column];
  while (end < sql.length && script.includes(sql.slice(start, end + 1))) end++;
  while (start > 0 && script.includes(sql.slice(start - 1, end))) start--;
  const [before = '', ...after] = script.split(sql.slice(start, end));
  if (after.length !== 1 || end - start < MIN_MATCH) return problem;
  const lines = (before + sql.slice(start, column - 1)).split('\n');
  return { ...problem, file: original, line: lines.length, column: (lines.at(-1)?.length ?? 0) + 1 };
}

/** Each problem as `file:line:column: error: ...`, as compilers write them, over the line that it points at. */
export function formatProblems(
  severity: 'error' | 'warning' | 'advice',
  problems: readonly Problem[],
  sources: Readonly<Record<string, string>>,
): string {
  return problems
    .map((problem) => inTypeScript(problem, sources))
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
