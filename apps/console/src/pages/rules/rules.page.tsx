import { Button, Group } from '@mantine/core';
import { BookCheck, Plus } from 'lucide-react';
import { Link } from 'wouter';
import { api, PAGED } from '../../api/client';
import { useRights } from '../../api/session';
import { Page, Section, To } from '../../components/layout';
import { List, Pager, SearchBox } from '../../components/lists';
import { Empty, Loaded } from '../../components/states';
import { Status } from '../../components/status';
import { Ago } from '../../components/time';
import { counted } from '../../format';
import { to, useView } from '../../links';
import { NOT_USED } from './rule.usage';

export function RulesPage() {
  const [{ get, cursor }, { administers }] = [useView(), useRights()];
  const rules = api.useQuery(
    'get',
    '/api/v1/rules',
    { params: { query: { limit: 50, cursor, search: get('search') } } },
    PAGED,
  );
  const actions = administers && (
    <Button component={Link} href="/new-rule" leftSection={<Plus size={15} />}>
      New rule
    </Button>
  );
  return (
    <Page
      title="Rule catalog"
      about="Rules that pipelines share by tag. A change takes effect in their next update."
      actions={actions}
    >
      <Section title="Rules" aside={<SearchBox label="Find a rule or tag" />}>
        <Loaded query={rules}>
          {({ items, next_cursor }) => (
            <>
              {items.length === 0 ? (
                <Empty icon={BookCheck} title={get('search') ? 'No rule matches' : 'The catalog is empty'}>
                  A table takes the catalog's rules with <code>EXPECT ALL RULES ('tag')</code>.
                </Empty>
              ) : (
                <List
                  label="The catalog's rules"
                  items={items}
                  columns={[
                    {
                      title: 'Rule',
                      cell: ({ name }) => (
                        <To href={to.rule(name)} fw={600}>
                          {name}
                        </To>
                      ),
                    },
                    { title: 'Constraint', kind: 'prose', cell: ({ constraint }) => <code>{constraint}</code> },
                    {
                      title: 'Tags',
                      cell: ({ tags, unused_tags }) => (
                        <Group gap={4}>
                          {tags.map((tag) => (
                            <span key={tag} className="tag">
                              {tag}
                              {unused_tags.some((unused) => unused.tag === tag) && ' (unused)'}
                            </span>
                          ))}
                        </Group>
                      ),
                    },
                    {
                      title: 'Used by',
                      cell: ({ used_by }) =>
                        used_by.length > 0 ? (
                          counted(used_by.length, 'table')
                        ) : (
                          <Status state="warning" label={NOT_USED} />
                        ),
                    },
                    { title: 'Version', kind: 'number', cell: ({ version }) => version },
                    {
                      title: 'Changed',
                      cell: ({ changed_at, changed_by }) => (
                        <>
                          <Ago time={changed_at} />, by {changed_by}
                        </>
                      ),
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
