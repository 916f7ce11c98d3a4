import { Text } from '@mantine/core';
import { Table2 } from 'lucide-react';
import { api, LIVE, PAGED } from '../../api/client';
import { useRights } from '../../api/session';
import { Page, Section, To } from '../../components/layout';
import { List, Pager, SearchBox } from '../../components/lists';
import { Empty, Loaded } from '../../components/states';
import { Status } from '../../components/status';
import { Ago } from '../../components/time';
import { count, listed, shortName, sqlName } from '../../format';
import { to, useView } from '../../links';

/** A view is not stored, so it has no page of versions or health. Its name leads to its rows. */
function Views({ search }: { search: string | undefined }) {
  const { readsRows } = useRights();
  const views = api.useQuery('get', '/api/v1/views', { params: { query: { search } } }, PAGED);
  if (views.data?.items.length === 0) return null;
  return (
    <Loaded query={views}>
      {({ items }) => (
        <Section title="Views">
          <List
            label="Views"
            items={items}
            columns={[
              {
                title: 'View',
                cell: ({ name }) =>
                  readsRows ? (
                    <To href={to.query(`SELECT * FROM ${sqlName(name)} LIMIT 100`)} fw={600}>
                      {shortName(name)}
                    </To>
                  ) : (
                    shortName(name)
                  ),
              },
              { title: 'Reads', kind: 'prose', cell: ({ reads }) => listed(reads.map(shortName)) },
            ]}
          />
        </Section>
      )}
    </Loaded>
  );
}

export function TablesPage() {
  const { get, cursor } = useView();
  const tables = api.useQuery(
    'get',
    '/api/v1/tables',
    { params: { query: { limit: 50, cursor, search: get('search') } } },
    { ...LIVE, ...PAGED },
  );
  const health = new Map(
    api.useQuery('get', '/api/v1/quality/health', {}, LIVE).data?.items.map((each) => [each.dataset, each]),
  );
  return (
    <Page title="Tables" about="Each at its newest version.">
      <Section title="All tables" aside={<SearchBox label="Find a table" />}>
        <Loaded query={tables}>
          {({ items, next_cursor }) => (
            <>
              {items.length === 0 ? (
                <Empty icon={Table2} title={get('search') ? 'No table has that in its name' : 'No tables yet'}>
                  A table appears once a run has written it.
                </Empty>
              ) : (
                <List
                  label="Tables"
                  items={items}
                  columns={[
                    {
                      title: 'Table',
                      cell: ({ name, comment }) => (
                        <>
                          <To href={to.table(name)} fw={600}>
                            {shortName(name)}
                          </To>
                          <Text size="xs" c="dimmed" maw={420} truncate>
                            {comment}
                          </Text>
                        </>
                      ),
                    },
                    { title: 'Pipeline', cell: ({ name }) => health.get(name)?.pipeline },
                    {
                      title: 'Health',
                      cell: ({ name }) =>
                        [health.get(name)].map((each) => each && <Status key={name} state={each.status} />),
                    },
                    { title: 'Rows', kind: 'number', cell: ({ rows }) => count(rows) },
                    { title: 'Version', kind: 'number', cell: ({ version }) => version },
                    { title: 'Updated', cell: ({ updated_at }) => <Ago time={updated_at} /> },
                  ]}
                />
              )}
              <Pager next={next_cursor} />
            </>
          )}
        </Loaded>
      </Section>
      <Views search={get('search')} />
    </Page>
  );
}
