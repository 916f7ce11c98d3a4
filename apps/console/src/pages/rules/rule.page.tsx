import { Grid, Stack, Text } from '@mantine/core';
import { api, named, type Schemas } from '../../api/client';
import { Page, Quiet, Section, To } from '../../components/layout';
import { List } from '../../components/lists';
import { Loaded } from '../../components/states';
import { Status } from '../../components/status';
import { At } from '../../components/time';
import { shortName, threshold, words } from '../../format';
import { to } from '../../links';
import { RuleEditor } from './rule.editor';
import { NOT_USED, UnusedTags } from './rule.usage';

const CATALOG = { href: '/rules', label: 'Rule catalog' };

function Uses({ uses }: { uses: Schemas['Rule']['used_by'] }) {
  if (uses.length === 0) return <Status state="warning" label={NOT_USED} />;
  return (
    <List
      label="The tables that use it"
      items={uses}
      columns={[
        {
          title: 'Table and its pass rates',
          cell: ({ dataset }) => <To href={to.quality(dataset)}>{shortName(dataset)}</To>,
        },
        {
          title: 'Action',
          kind: 'prose',
          cell: ({ action, warn_above, fail_above }) =>
            [
              words(action),
              warn_above && `warn above ${threshold(warn_above)}`,
              fail_above && `fail above ${threshold(fail_above)}`,
            ]
              .filter(Boolean)
              .join(', '),
        },
      ]}
    />
  );
}

function Versions({ name }: { name: string }) {
  return (
    <Loaded query={api.useQuery('get', '/api/v1/rules/{name}/versions', named(name))}>
      {({ items }) => (
        <div className="divided">
          {items.map(({ version, constraint, changed_at, changed_by, reason }) => (
            <div key={version}>
              <Text size="sm">
                <b>Version {version}</b> · <At time={changed_at} />, by {changed_by}
              </Text>
              <code>{constraint}</code>
              {reason && <Quiet>{reason}</Quiet>}
            </div>
          ))}
        </div>
      )}
    </Loaded>
  );
}

export function RulePage({ name }: { name?: string }) {
  // The editor starts from the first answer, which must not be one kept from an earlier visit.
  const query = api.useQuery('get', '/api/v1/rules/{name}', named(name ?? ''), {
    enabled: name !== undefined,
    gcTime: 0,
  });
  if (name === undefined)
    return (
      <Page title="New rule" parent={CATALOG}>
        <RuleEditor />
      </Page>
    );
  return (
    <Page title={name} parent={CATALOG} badge={query.data && <span className="tag">Version {query.data.version}</span>}>
      <Loaded query={query}>
        {(rule) => (
          <Grid>
            <Grid.Col span={{ base: 12, md: 7 }}>
              <RuleEditor rule={rule} />
            </Grid.Col>
            <Grid.Col span={{ base: 12, md: 5 }}>
              <Stack>
                <Section title="Used by">
                  <Stack gap="xs">
                    <Uses uses={rule.used_by} />
                    <UnusedTags tags={rule.unused_tags} />
                  </Stack>
                </Section>
                <Section title="History">
                  <Versions name={name} />
                </Section>
              </Stack>
            </Grid.Col>
          </Grid>
        )}
      </Loaded>
    </Page>
  );
}
