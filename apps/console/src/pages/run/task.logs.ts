import { useEffect, useState } from 'react';
import { api, type Run, type Task } from '../../api/client';

const POLL_MS = 1500;

/** A command that is canceled or timed out can print for a moment after its attempt has ended. */
const LINGER_MS = 5000;

/** The output of a task's attempts. It is read again and again until a little after the last attempt has ended. */
export function useTaskLogs(run: Run, task: Task) {
  const endedAt = task.attempts.at(-1)?.ended_at ?? run.ended_at;
  const [settledEnd, setSettledEnd] = useState<string>();
  useEffect(() => {
    if (endedAt === null) return undefined;
    const timer = setTimeout(() => setSettledEnd(endedAt), LINGER_MS);
    return () => clearTimeout(timer);
  }, [endedAt]);
  return api.useQuery(
    'get',
    '/api/v1/runs/{id}/tasks/{key}/logs',
    { params: { path: { id: run.id, key: task.key } } },
    { refetchInterval: settledEnd === endedAt ? false : POLL_MS },
  );
}
