import { Stack, Text } from '@mantine/core';
import { api, LIVE, PAGED, type Schemas } from '../../api/client';
import { Section } from '../../components/layout';
import { Pager, Sentences } from '../../components/lists';
import { Empty, Loaded } from '../../components/states';
import { Status } from '../../components/status';
import { At } from '../../components/time';
import { counted, listed, shortName } from '../../format';
import { useView } from '../../links';

function Erasure({ erasure }: { erasure: Schemas['Erasure'] }) {
  const { id, state, column, values, rows, by, reason, created_at, purged, waiting_for, out_of_reach } = erasure;
  return (
    <Section title={`Erasure ${id}`} aside={<Status state={state} pill />}>
      <Stack gap="xs">
        <Text size="sm">
          <At time={created_at} />, {by} erased {counted(rows, 'row')}, by {counted(values, 'value')} of{' '}
          <code>{column}</code>: {reason}
        </Text>
        {purged.length > 0 && <Text size="sm">No copy is left in {listed(purged.map(shortName))}.</Text>}
        <Sentences title="It waits for" items={waiting_for.map(({ message }) => message)} />
        <Sentences title="Out of Tidegate's reach" items={out_of_reach} />
      </Stack>
    </Section>
  );
}

export function TableErasures({ table }: { table: string }) {
  const { cursor } = useView();
  const query = { table, limit: 10, cursor };
  return (
    <Loaded query={api.useQuery('get', '/api/v1/erasures', { params: { query } }, { ...LIVE, ...PAGED })}>
      {({ items, next_cursor }) => (
        <Stack>
          {items.length === 0 && <Empty title="No erasure was made in this table" />}
          {items.map((erasure) => (
            <Erasure key={erasure.id} erasure={erasure} />
          ))}
          <Pager next={next_cursor} />
        </Stack>
      )}
    </Loaded>
  );
}
