import type { Api } from '../support/api.js';
import { loads, projectFiles, tasksOf } from '../support/projects.js';

const BIG_ENOUGH = '(CONSTRAINT big EXPECT (amount > 5) ON VIOLATION DROP ROW)';

/** A project with something for each route and command to act on. Its alerts go to `hookUrl`, and to a dead end. */
export function tourFiles(hookUrl: string): Record<string, string> {
  const alerts = [{ events: ['run_succeeded'], to: ['hook', 'dead'] }];
  return {
    ...projectFiles({
      name: 'tour',
      pipelines: { ingest: loads('bronze', 'in', BIG_ENOUGH), live: loads('live', 'live') },
      settings: { live: { mode: 'continuous' } },
      jobs: {
        nightly: { tasks: tasksOf('ingest'), alerts },
        failing: { tasks: { step: { command: ['cat', 'mended'] } } },
        waiting: { tasks: { step: { command: ['sleep', '600'] } } },
      },
      extra: { destinations: { hook: { webhook: hookUrl }, dead: { webhook: '${secret.UNSET}' } } },
    }),
    'in/1.csv': 'id,amount\n1,10\n2,1\n3,2\n',
    'in/2.csv': 'id,amount\n4,40\n',
  };
}

/** Makes a table that nothing defines any more, and returns its name. */
export async function leaveTableBehind(api: Api): Promise<string> {
  await api.ok('PUT', '/pipelines/old', { sql: 'CREATE MATERIALIZED VIEW old AS SELECT 1 AS n' });
  await api.ok('PUT', '/jobs/old', { tasks: { old: { pipeline: 'old' } } });
  await api.runGreen('old');
  for (const kind of ['jobs', 'pipelines']) await api.ok('DELETE', `/${kind}/old`);
  return 'old';
}
