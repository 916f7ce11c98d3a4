import type { RunPage } from '@tidegate/runs';
import { formatTable } from './table.formatter.js';
import { formatDuration, formatState, formatTime } from './text.js';

export function formatRunList({ items, next_cursor }: RunPage): string {
  if (items.length === 0) return 'There are no such runs.';
  const rows = items.map(({ id, job, state, trigger, created_at, started_at, ended_at, tasks, repairs }) => {
    const failures = tasks.flatMap(({ key, state: taskState, error }) =>
      error && taskState !== 'UPSTREAM_FAILED' ? [`${key}: ${error.code}`] : [],
    );
    const note = failures.join(', ') || (repairs > 0 ? 'repaired' : '');
    return [
      id,
      job,
      formatState(state),
      trigger,
      formatTime(created_at),
      repairs > 0 ? '' : formatDuration(started_at, ended_at),
      note,
    ];
  });
  const more = next_cursor === null ? [] : ['(there are older runs; --limit gives more)'];
  return [...formatTable(['run', 'job', 'state', 'trigger', 'created (UTC)', 'took', ''], rows, [5]), ...more].join(
    '\n',
  );
}
