import { Group, Switch } from '@mantine/core';
import { api, named, problemOf, refresh, type Schemas } from '../../api/client';
import { useRights } from '../../api/session';

export function PauseSwitch({
  job: { name, paused, continuous },
}: {
  job: Pick<Schemas['JobSummary'], 'name' | 'paused' | 'continuous'>;
}) {
  const { operates } = useRights();
  const path = `/api/v1/${continuous ? 'pipelines' : 'jobs'}/{name}/${paused ? 'resume' : 'pause'}` as const;
  const change = api.useMutation('post', path, { onSettled: refresh });
  if (!operates) return null;
  return (
    <Group justify="flex-end" key={name}>
      <Switch
        label="Pause"
        aria-label={`Pause ${name}`}
        labelPosition="left"
        checked={paused}
        error={change.error ? problemOf(change.error).detail : undefined}
        onChange={() => change.mutate({ ...named(continuous ?? name), body: {} })}
      />
    </Group>
  );
}
