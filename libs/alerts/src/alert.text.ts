import { counted, listed, shortName } from '@tidegate/core';
import type { Alert, Violation } from '@tidegate/events';

/** An alert as it is sent. */
export type SentAlert = Alert & { url: string };

/** Cuts text to a length in UTF-16 units, which is never less than its characters, and splits none. */
export function fit(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).replace(/[\uD800-\uDBFF]$/, '')}…`;
}

/** One line, so that it is safe in a header. */
export function headline({ summary, reminder }: Alert): string {
  return `${reminder ? 'Still failing: ' : ''}${summary}`.replace(/[\s\p{Cc}]+/gu, ' ');
}

function describeViolation({ dataset, rule, failed, passed, rescued_columns }: Violation): string {
  const counts = `${shortName(dataset)}.${rule}: ${counted(failed, 'row')} failed, ${passed} passed`;
  return rescued_columns ? `${counts}. What did not fit was in ${listed(rescued_columns)}.` : counts;
}

/** The rest of the alert, as paragraphs of plain text. Each channel escapes them in its own way. */
export function paragraphs({
  error,
  violations,
  blocked_tasks,
  rows = [],
  repair_command,
  outer_run,
  output,
}: Alert): string[] {
  const samples = rows.map((sample) =>
    [
      `Rows of ${shortName(sample.dataset)} (${sample.columns.map(({ name }) => name).join(', ')}):`,
      ...sample.rows.map((row) => fit(JSON.stringify(row), 500)),
    ].join('\n'),
  );
  const held = blocked_tasks.length > 0 && `Held back: ${blocked_tasks.join(', ')}`;
  return [
    error?.message,
    violations.map(describeViolation).join('\n'),
    output && `The end of its output:\n${output}`,
    held,
    outer_run && `It is the task ${outer_run.task} of the run ${outer_run.id} of ${outer_run.job}.`,
    repair_command && `To act on it: ${repair_command}`,
    ...samples,
  ].filter((paragraph): paragraph is string => Boolean(paragraph));
}
