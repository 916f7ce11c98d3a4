import { counted, formatThreshold } from '@tidegate/core';
import type { TableHealth } from '@tidegate/monitoring';
import type { RuleResult } from '@tidegate/pipelines';
import { formatCount, formatTime, printable, styled } from './text.js';

/** A rule's action and thresholds, such as "drop, fail above 1%". `suffix` comes right after the action. */
export function formatEnforcement(
  { action, warn_above, fail_above }: Pick<RuleResult, 'action' | 'warn_above' | 'fail_above'>,
  suffix = '',
): string {
  const parts = [action + suffix];
  if (warn_above) parts.push(`warn above ${formatThreshold(warn_above)}`);
  if (fail_above) parts.push(`fail above ${formatThreshold(fail_above)}`);
  return parts.join(', ');
}

/** The cells of one rule's line in a run's summary. */
export function ruleCells(rule: RuleResult): string[] {
  const { name, action, status, scope, passed, failed } = rule;
  const words = {
    not_evaluated: '',
    passed: 'ok',
    violated: action === 'drop' ? 'dropped' : 'warned',
    warning: 'WARNING',
    waived: 'waived',
    failed: 'FAILED',
  };
  const colour = status === 'failed' ? 'red' : 'yellow';
  const mark = status === 'passed' ? words.passed : styled(colour, words[status]);
  const counts =
    scope === 'row' ? [`${formatCount(passed)} passed`, `${formatCount(failed)} failed`] : [`on the whole ${scope}`];
  return [mark, printable(name), `(${formatEnforcement(rule, ' rule')})`, ...counts];
}

/** Sentences on whether a table is on time and complete. */
export function formatHealth(health: TableHealth): string[] {
  const { status, next_update_at, late_after, day_start, row_count, expected_min, expected_max, next_rows } = health;
  const lines = [
    status === 'learning' ? 'It is learning its rhythm, which takes about two weeks.' : `It is ${status}.`,
  ];
  if (health.backfill_command)
    lines.unshift(
      printable(
        `Some of its dates are stale, since their input has changed. To make them again: ${health.backfill_command}`,
      ),
    );
  if (next_update_at) {
    lines.push(
      `Its next update is expected at ${formatTime(next_update_at)} UTC, and is late after ${formatTime(late_after)}.`,
    );
  }
  if (day_start) {
    const range = `${formatCount(expected_min ?? 0)} to ${formatCount(expected_max ?? 0)}`;
    lines.push(
      `In the 24 hours from ${formatTime(day_start)} it got ${counted(row_count ?? 0, 'row')}, where ${range} were expected. Next: about ${formatCount(next_rows ?? 0)}.`,
    );
  }
  return lines;
}
