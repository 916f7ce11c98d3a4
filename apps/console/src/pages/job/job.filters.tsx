import { Chip, Group } from '@mantine/core';
import type { Schemas } from '../../api/client';
import { useView } from '../../links';

/** The counts of the paused jobs and of each tag, which are also the filters of the list of jobs. */
export function JobFilters({ job_tags, paused_jobs }: Pick<Schemas['Overview'], 'job_tags' | 'paused_jobs'>) {
  const { get, set } = useView();
  const isPausedOnly = get('paused') === 'true';
  if (job_tags.length === 0 && paused_jobs === 0 && !isPausedOnly) return null;
  return (
    <Group gap={6} mb="xs" role="group" aria-label="Filters of the jobs">
      {(paused_jobs > 0 || isPausedOnly) && (
        <Chip
          size="xs"
          variant="outline"
          checked={isPausedOnly}
          onChange={(checked) => set({ paused: checked ? 'true' : undefined })}
        >
          Only paused ({paused_jobs})
        </Chip>
      )}
      {job_tags.map(({ tag, jobs }) => (
        <Chip
          key={tag}
          size="xs"
          variant="outline"
          checked={get('tag') === tag}
          onChange={(checked) => set({ tag: checked ? tag : undefined })}
        >
          {tag} ({jobs})
        </Chip>
      ))}
    </Group>
  );
}
