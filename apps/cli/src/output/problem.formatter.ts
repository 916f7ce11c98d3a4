import path from 'node:path';
import { formatPlace, type Problem } from '@tidegate/core';
import stringWidth from 'string-width';
import { printable, styled } from './text.js';

export type Severity = 'error' | 'warning' | 'advice';
/** By file, its text. */
type Sources = Readonly<Record<string, string>>;

/** How many characters of a line are quoted on each side of a problem. */
const QUOTED_CHARACTERS = 60;

/** The fewest characters of compiled SQL that are taken as a match in the TypeScript. */
const MIN_MATCH = 4;

/** Moves a problem in compiled SQL to its place in the TypeScript, if the text around it occurs there exactly once. */
function inTypeScript(problem: Problem, sources: Sources): Problem {
  const { file = '', line = 1, column = 1 } = problem;
  const scriptFile = file.replace(/(?<=\.ts)\.sql$/, '');
  const script = sources[scriptFile];
  if (scriptFile === file || script === undefined) return problem;
  const sqlLine = sources[file]?.split('\n')[line - 1] ?? '';

  // Widen the text around the problem for as long as the script has it too.
  let start = column - 1;
  let end = column;
  while (end < sqlLine.length && script.includes(sqlLine.slice(start, end + 1))) end++;
  while (start > 0 && script.includes(sqlLine.slice(start - 1, end))) start--;

  const [beforeMatch = '', ...afterMatches] = script.split(sqlLine.slice(start, end));
  if (afterMatches.length !== 1 || end - start < MIN_MATCH) return problem;
  const linesBefore = (beforeMatch + sqlLine.slice(start, column - 1)).split('\n');
  return { ...problem, file: scriptFile, line: linesBefore.length, column: (linesBefore.at(-1)?.length ?? 0) + 1 };
}

/** Each problem as `file:line:column: error: ...`, as compilers write them, over the line that it points at. */
export function formatProblems(severity: Severity, problems: readonly Problem[], sources: Sources): string {
  return problems.flatMap((problem) => problemLines(severity, inTypeScript(problem, sources), sources)).join('\n');
}

/** Each problem as a workflow command of GitHub Actions. `folder` is the project's path from the root of the checkout. */
export function formatForGitHub(
  severity: Severity,
  problems: readonly Problem[],
  sources: Sources,
  folder: string,
): string {
  const command = severity === 'advice' ? 'notice' : severity;
  const escaped = (text: string, special: RegExp) => text.replace(special, encodeURIComponent);
  const lines = problems.map((problem) => {
    const { code, message, file, line, column } = inTypeScript(problem, sources);
    const inCheckout = file && path.join(folder, file).split(path.sep).join('/');
    const properties = Object.entries({ file: inCheckout, line, col: column, title: code }).flatMap(([name, value]) =>
      value === undefined ? [] : [`${name}=${escaped(String(value), /[%\r\n:,]/g)}`],
    );
    return `::${command} ${properties.join(',')}::${escaped(message, /[%\r\n]/g)}`;
  });
  return lines.join('\n');
}

function problemLines(severity: Severity, problem: Problem, sources: Sources): string[] {
  const { code, message, file, line = 0, column = 1 } = problem;
  const place = file ? `${printable(formatPlace(problem))}: ` : '';
  const label = styled(severity === 'error' ? 'red' : 'yellow', severity);
  const head = `${place}${label}: ${printable(message)} [${code}]`;
  const text = sources[file ?? '']?.split(/\r\n|\r|\n/)[line - 1]?.replaceAll('\t', ' ');
  if (!text?.trim()) return [head];
  const before = printable(text.slice(Math.max(0, column - 1 - QUOTED_CHARACTERS), column - 1));
  const after = printable(text.slice(column - 1, column + QUOTED_CHARACTERS));
  return [head, `    ${before}${after}`, `    ${' '.repeat(stringWidth(before))}^`];
}
