import { Progress, Stack, Text } from '@mantine/core';
import type { Schemas } from '../../api/client';
import { count, counted } from '../../format';

export function BackfillProgress({ dates, succeeded, failed }: Schemas['Backfill']['progress']) {
  return (
    <Stack gap={4} miw={160}>
      <Text size="sm">
        {count(succeeded)} of {counted(dates, 'date')} succeeded{failed > 0 && `, and ${count(failed)} failed`}
      </Text>
      <Progress.Root>
        <Progress.Section value={(succeeded / dates) * 100} aria-label="Dates that succeeded" />
        <Progress.Section value={(failed / dates) * 100} color="red" aria-label="Dates that failed" />
      </Progress.Root>
    </Stack>
  );
}
