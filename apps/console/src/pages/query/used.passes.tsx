import { Stack, Text } from '@mantine/core';
import type { Schemas } from '../../api/client';
import { Quiet, To } from '../../components/layout';
import { Notice } from '../../components/states';
import { Ago } from '../../components/time';
import { shortName } from '../../format';
import { to } from '../../links';

/** Which passes a passed read went by, and how old they are. It shows nothing for any other query. */
export function UsedPasses({
  passes,
  uncovered = [],
  ungated = [],
}: Pick<Schemas['QueryResult'], 'passes' | 'uncovered' | 'ungated'>) {
  if (!passes) return null;
  const unfit = new Set(passes.flatMap(({ tables }) => tables.flatMap((table) => table.unfit ?? [])));
  return (
    <Stack gap={4} mb="xs" role="group" aria-label="The passes that were used">
      {passes.map(({ gate, run_id, passed_at, tables }) => (
        <Text key={`${gate} ${passed_at}`} size="sm">
          {tables.map(describeTable).join(', ')}:{' '}
          <To href={to.run(run_id)} td="underline">
            {gate} passed <Ago time={passed_at} />
          </To>
        </Text>
      ))}
      {uncovered.length > 0 && (
        <Quiet>No gate covers {uncovered.map(shortName).join(', ')}, so that was read as it is now.</Quiet>
      )}
      {ungated.map((table) => (
        <Notice key={table} tone="warn">
          {shortName(table)} may have rejected rows: it is built from a gate's tables, and is not behind that gate.
        </Notice>
      ))}
      {[...unfit].map((reason) => (
        <Notice key={reason} tone="warn">
          {reason}
        </Notice>
      ))}
    </Stack>
  );
}

function describeTable({ table, version, newest_version }: Schemas['UsedPass']['tables'][number]): string {
  const newer = newest_version > version ? ` (the newest is ${newest_version})` : '';
  return `${shortName(table)} at version ${version}${newer}`;
}
