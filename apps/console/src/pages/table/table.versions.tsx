import { Anchor, Group } from '@mantine/core';
import { api, LIVE, PAGED, type Schemas } from '../../api/client';
import { Quiet, To } from '../../components/layout';
import { List, Pager } from '../../components/lists';
import { Loaded } from '../../components/states';
import { Status } from '../../components/status';
import { At } from '../../components/time';
import { count, counted, words } from '../../format';
import { to, useView } from '../../links';

export function TableVersions({ table, holds }: { table: string; holds: Schemas['Lineage']['holds'] }) {
  const { cursor } = useView();
  const versions = api.useQuery(
    'get',
    '/api/v1/tables/{name}/versions',
    { params: { path: { name: table }, query: { limit: 25, cursor } } },
    { ...LIVE, ...PAGED },
  );
  return (
    <Loaded query={versions}>
      {({ items, next_cursor }) => (
        <>
          <List
            label="Versions"
            items={items}
            columns={[
              {
                title: 'Version',
                cell: ({ version }) => (
                  <Group gap="xs" wrap="nowrap">
                    {version}
                    {holds
                      .filter((hold) => hold.version === version)
                      .map(({ gate }) => (
                        <Status key={gate} state="gate" label={`Held by ${gate}`} pill />
                      ))}
                  </Group>
                ),
              },
              { title: 'Committed', cell: ({ committed_at }) => <At time={committed_at} /> },
              {
                title: 'Change',
                cell: ({ change, balance: { change_events } }) =>
                  change_events ? `${words(change)}, ${counted(change_events, 'event')}` : words(change),
              },
              { title: 'Added', kind: 'number', cell: ({ balance }) => count(balance.added) },
              { title: 'Removed', kind: 'number', cell: ({ balance }) => count(balance.removed) },
              { title: 'Rows after', kind: 'number', cell: ({ total_rows }) => count(total_rows) },
              { title: 'Quarantined', kind: 'number', cell: ({ rows_quarantined }) => count(rows_quarantined) },
              {
                title: 'By',
                kind: 'prose',
                cell: ({ run_id, by, reason }) =>
                  run_id ? <To href={to.run(run_id)}>Run {run_id}</To> : [by, reason].filter(Boolean).join(': '),
              },
              {
                title: 'Evidence',
                kind: 'actions',
                cell: ({ version }) => (
                  <Anchor
                    href={to.evidence(table, version)}
                    target="_blank"
                    aria-label={`Evidence of version ${version}`}
                  >
                    Evidence
                  </Anchor>
                ),
              },
            ]}
          />
          {items.some(({ balance }) => balance.change_events !== null) && (
            <Quiet>
              AUTO CDC changes rows in place, so Added and Removed are net: an updated row counts in neither.
            </Quiet>
          )}
          <Pager next={next_cursor} />
        </>
      )}
    </Loaded>
  );
}
