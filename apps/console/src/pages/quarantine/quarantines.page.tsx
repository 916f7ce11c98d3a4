import { PackageX } from 'lucide-react';
import { api, PAGED } from '../../api/client';
import { Page, Section, To } from '../../components/layout';
import { List, Pager, SearchBox } from '../../components/lists';
import { Empty, Loaded } from '../../components/states';
import { Ago } from '../../components/time';
import { count, shortName } from '../../format';
import { to, useView } from '../../links';

export function QuarantinesPage() {
  const { get, cursor } = useView();
  const tables = api.useQuery(
    'get',
    '/api/v1/quality/dropped',
    { params: { query: { limit: 50, cursor, search: get('search') } } },
    PAGED,
  );
  return (
    <Page title="Quarantine" about="The rows that rules have dropped, kept until they are replayed or discarded.">
      <Section title="By table" aside={<SearchBox label="Find a table" />}>
        <Loaded query={tables}>
          {({ items, next_cursor }) => (
            <>
              {items.length === 0 ? (
                <Empty icon={PackageX} title="No dropped rows">
                  Rows that break a rule with <code>ON VIOLATION DROP ROW</code> come here.
                </Empty>
              ) : (
                <List
                  label="Tables with dropped rows"
                  items={items}
                  columns={[
                    {
                      title: 'Table',
                      cell: ({ table }) => (
                        <To href={to.quarantine(table)} fw={600}>
                          {shortName(table)}
                        </To>
                      ),
                    },
                    { title: 'Open', kind: 'number', cell: ({ open }) => count(open) },
                    { title: 'Closed', kind: 'number', cell: ({ closed }) => count(closed) },
                    {
                      title: 'Last dropped',
                      kind: 'number',
                      cell: ({ last_dropped_at }) => <Ago time={last_dropped_at} />,
                    },
                  ]}
                />
              )}
              <Pager next={next_cursor} />
            </>
          )}
        </Loaded>
      </Section>
    </Page>
  );
}
