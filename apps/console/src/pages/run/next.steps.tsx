import { Button, Group, Stack, Text } from '@mantine/core';
import type { Run, Task } from '../../api/client';
import { CodeBlock, To } from '../../components/layout';
import { listed, shortName } from '../../format';
import { to } from '../../links';
import type { RepairWish } from './repair.dialog';

/** As one word of a POSIX shell. */
const quoted = (text: string) => (/^[\w./:-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

interface Props {
  run: Run;
  failed: Task[];
  onRepair: ((wish: RepairWish) => void) | undefined;
}

/** The ways out of failures that a plain repair would only meet again. */
export function NextSteps({ run, failed, onRepair }: Props) {
  const failures = failed.flatMap((task) => [task, ...task.flows].flatMap(({ error }) => error ?? []));
  const earlierRuns = new Set(failures.flatMap(({ repair_runs = [] }) => repair_runs));
  const retractions = failures
    .flatMap(({ retract }) => retract ?? [])
    .map(({ table, file, loaded_in }) => {
      const load = loaded_in === undefined ? '' : ` --loaded-in ${loaded_in}`;
      return `tidegate retract ${quoted(shortName(table))} --file ${quoted(file)}${load} --reason TEXT`;
    });
  const refreshes = failures.filter(({ full_refresh = [] }) => full_refresh.length > 0);
  const ownRefreshes = refreshes.filter(({ job = run.job }) => job === run.job);
  const otherRefreshes = refreshes.flatMap(({ job = run.job, full_refresh = [], needs_force }) => {
    const flags = full_refresh.map((table) => `--full-refresh ${quoted(shortName(table))}`);
    if (needs_force) flags.push('--force');
    return job === run.job ? [] : [`tidegate run ${job} ${flags.join(' ')}`];
  });
  const backfills = failures
    .flatMap(({ backfill }) => backfill ?? [])
    .map(({ job, from, to: last, parameters }) => {
      const flags = Object.entries(parameters).map(([name, value]) => ` --param ${quoted(`${name}=${value}`)}`);
      return `tidegate backfill ${job ?? 'JOB'} --from ${from} --to ${last}${flags.join('')}`;
    });
  const commands = new Set([...retractions, ...backfills, ...otherRefreshes]);
  const refresh = {
    tables: [...new Set(ownRefreshes.flatMap(({ full_refresh = [] }) => full_refresh))],
    losses: [...new Set(ownRefreshes.filter(({ needs_force }) => needs_force).map(({ message }) => message))],
  };
  const canRefresh = onRepair !== undefined && refresh.tables.length > 0;
  if (earlierRuns.size === 0 && commands.size === 0 && !canRefresh) return null;
  return (
    <Stack gap={8}>
      {[...earlierRuns].map((id) => (
        <Text key={id} size="sm">
          First repair <To href={to.run(id)}>the earlier run {id}</To>, whose rejection still stands.
        </Text>
      ))}
      {commands.size > 0 && (
        <>
          <Text size="sm">Mend it with this, and then repair the run:</Text>
          <CodeBlock label="The commands that mend it" wraps>
            {[...commands].join('\n')}
          </CodeBlock>
        </>
      )}
      {canRefresh && (
        <Group justify="space-between" gap="xs">
          <Text size="sm">A repair can rebuild {listed(refresh.tables.map(shortName))} from all the input.</Text>
          <Button size="xs" variant="default" onClick={() => onRepair({ refresh })}>
            Refresh in full…
          </Button>
        </Group>
      )}
    </Stack>
  );
}
