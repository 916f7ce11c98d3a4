import { memo, useState } from 'react';
import type { Schemas } from '../../api/client';
import { runState, StatusCell } from '../../components/status';
import { dayAndTime } from '../../format';
import { to } from '../../links';

/** More are drawn as the reader scrolls towards them. */
const ROWS_AT_ONCE = 30;

const showNewest = (box: HTMLElement | null) => box?.scrollTo({ left: box.scrollWidth });

/** Tasks down, and runs across, oldest first. It has the tasks that the job has lost too. */
export const RunMatrix = memo(function RunMatrix({
  runs,
  tasks,
}: {
  runs: Schemas['PastRun'][];
  tasks: Schemas['GraphTask'][];
}) {
  const [drawn, setDrawn] = useState(ROWS_AT_ONCE);
  const keys = [...new Set([...tasks, ...runs.flatMap((run) => run.tasks)].map(({ key }) => key))];
  const columns = runs.toReversed().map((run) => ({
    ...run,
    time: dayAndTime(run.created_at),
    states: new Map(run.tasks.map(({ key, state }) => [key, state])),
  }));
  return (
    <div
      className="scrolls"
      style={{ maxHeight: 520 }}
      tabIndex={0}
      role="group"
      aria-label="Tasks by runs"
      ref={showNewest}
      onScroll={({ currentTarget: box }) => {
        if (box.scrollHeight - box.scrollTop < 1.5 * box.clientHeight && drawn < keys.length)
          setDrawn(drawn + ROWS_AT_ONCE);
      }}
    >
      <table className="matrix">
        <thead>
          <tr>
            <th>Whole run</th>
            {columns.map(({ id, state, time, repairs }) => (
              <th key={id} scope="col">
                {time.split(', ').map((part) => (
                  <div key={part} style={{ whiteSpace: 'nowrap' }}>
                    {part}
                  </div>
                ))}
                <StatusCell state={runState({ state, repairs })} href={to.run(id)} about={`The run of ${time}`} />
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {keys.slice(0, drawn).map((key) => (
            <tr key={key}>
              <th scope="row" title={key}>
                {key}
              </th>
              {columns.map(({ id, states, time }) => {
                const state = states.get(key);
                return (
                  <td key={id}>
                    {state && <StatusCell state={state} href={to.run(id, key)} about={`${key}, ${time}`} isSkipped />}
                  </td>
                );
              })}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
});
