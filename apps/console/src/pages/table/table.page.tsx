import { Button, SimpleGrid, Stack, Tabs } from '@mantine/core';
import { FileCheck2 } from 'lucide-react';
import { useState } from 'react';
import { Link } from 'wouter';
import { api, LIVE, named, type Schemas } from '../../api/client';
import { useRights } from '../../api/session';
import Graph, { type GraphNode } from '../../components/graph';
import { Page, Quiet, Section, Tile, To } from '../../components/layout';
import { List } from '../../components/lists';
import { RowsTable } from '../../components/rows.table';
import { Empty, Loaded, NoRowRights, Notice } from '../../components/states';
import { Status } from '../../components/status';
import { Ago } from '../../components/time';
import { count, counted, listed, percent, shortName, sqlName, words } from '../../format';
import { to, useView } from '../../links';
import { ChangeMenu } from './changes/change.menu';
import { ColumnLineage } from './column.lineage';
import { TableErasures } from './table.erasures';
import { TableHealth } from './table.health';
import { TableVersions } from './table.versions';
import { VerifyDialog } from './verify.dialog';

const TABS = ['overview', 'schema', 'lineage', 'versions', 'erasures', 'preview'] as const;

function nodeOf(
  { name, kind, pipeline, is_gate, behind, reads }: Schemas['Lineage']['nodes'][number],
  current: string,
): GraphNode {
  const isTable = kind === 'streaming_table' || kind === 'materialized_view';
  return {
    ...{ id: name, title: shortName(name), after: reads, isGate: is_gate, isCurrent: name === current },
    detail: behind.length > 0 ? `Behind ${listed(behind)}` : isTable ? `In ${pipeline ?? ''}` : words(kind),
    href: isTable && name !== current ? to.table(name) : undefined,
  };
}

function Preview({ table }: { table: string }) {
  const sql = `SELECT * FROM ${sqlName(table)} LIMIT 100`;
  return (
    <Section title="The first 100 rows" aside={<To href={to.query(sql)}>Open in the editor</To>}>
      <Loaded query={api.useQuery('post', '/api/v1/query', { body: { sql } })}>
        {(result) =>
          result.rows.length > 0 ? (
            <RowsTable label="Rows" height="62vh" {...result} />
          ) : (
            <Empty title="It has no rows" />
          )
        }
      </Loaded>
    </Section>
  );
}

function Facts({
  table: { rows, version, updated_at, health },
  holds,
}: {
  table: Schemas['TableDetail'];
  holds: Schemas['Lineage']['holds'];
}) {
  const next = health?.next_update_at;
  return (
    <SimpleGrid cols={{ base: 2, sm: Math.min(2 + holds.length, 4) }}>
      <Tile label="Rows" value={count(rows)} note={`In version ${version}, the newest`} />
      <Tile
        label="Updated"
        value={<Ago time={updated_at} />}
        note={
          next && (
            <>
              Next expected <Ago time={next} />
            </>
          )
        }
      />
      {holds.map(({ gate, version: held, versions_behind, passed_at, run_id }) => (
        <Tile
          key={gate}
          label={`Held by ${gate}`}
          value={held === null ? 'No pass yet' : `Version ${held}`}
          note={
            held !== null &&
            run_id &&
            passed_at && (
              <>
                {versions_behind > 0 ? `${counted(versions_behind, 'version')} behind` : 'Has the newest rows'} ·{' '}
                <To href={to.run(run_id)} td="underline">
                  passed <Ago time={passed_at} />
                </To>
              </>
            )
          }
        />
      ))}
    </SimpleGrid>
  );
}

function Details({ table }: { table: Schemas['TableDetail'] }) {
  const [{ oneOf, set }, { readsRows }, { name }] = [useView(), useRights(), table];
  const lineage = api.useQuery('get', '/api/v1/tables/{name}/lineage', named(name), LIVE);
  const holds = lineage.data?.holds ?? [];
  const tables = (lineage.data?.nodes ?? []).filter(({ pipeline }) => pipeline !== null).map((node) => node.name);
  return (
    <Tabs
      value={oneOf('tab', TABS) ?? 'overview'}
      onChange={(tab) => set({ tab })}
      keepMounted={false}
      styles={{ panel: { paddingTop: 16 } }}
    >
      <Tabs.List>
        {TABS.map((tab) => (
          <Tabs.Tab key={tab} value={tab}>
            {words(tab)}
          </Tabs.Tab>
        ))}
      </Tabs.List>
      <Tabs.Panel value="overview">
        <Stack>
          <Facts table={table} holds={holds} />
          <Section title="Lineage">
            <Loaded query={lineage}>
              {({ nodes }) =>
                nodes.length > 0 ? (
                  <Graph label="Lineage" nodes={nodes.map((node) => nodeOf(node, name))} />
                ) : (
                  <Quiet>No pipeline defines it any more.</Quiet>
                )
              }
            </Loaded>
          </Section>
          <TableHealth table={name} />
        </Stack>
      </Tabs.Panel>
      <Tabs.Panel value="schema">
        <Section title={counted(table.columns.length, 'column')}>
          <List
            label="Columns"
            items={table.columns}
            columns={[
              { title: 'Column', cell: (column) => <code>{column.name}</code> },
              { title: 'Type', kind: 'prose', cell: ({ type }) => <code>{type}</code> },
              { title: 'NULLs', kind: 'number', cell: ({ nulls }) => (nulls === null ? '–' : count(nulls)) },
              {
                title: 'Null rate',
                kind: 'number',
                cell: ({ null_rate }) => (null_rate === null ? '–' : percent(null_rate)),
              },
            ]}
          />
        </Section>
      </Tabs.Panel>
      <Tabs.Panel value="lineage">
        <ColumnLineage table={name} tables={tables} />
      </Tabs.Panel>
      <Tabs.Panel value="versions">
        <Section>
          <TableVersions table={name} holds={holds} />
        </Section>
      </Tabs.Panel>
      <Tabs.Panel value="erasures">
        <TableErasures table={name} />
      </Tabs.Panel>
      <Tabs.Panel value="preview">{readsRows ? <Preview table={name} /> : <NoRowRights />}</Tabs.Panel>
    </Tabs>
  );
}

export default function TablePage({ name }: { name: string }) {
  const query = api.useQuery('get', '/api/v1/tables/{name}', named(name), LIVE);
  const table = query.data;
  const { operates } = useRights();
  const [isVerifying, setVerifying] = useState(false);
  const [done, setDone] = useState<string>();
  const actions = table && (
    <>
      <Button component={Link} href={to.quality(table.name)} variant="default">
        Rules
      </Button>
      <Button component={Link} href={to.quarantine(table.name)} variant="default">
        Quarantine
      </Button>
      <Button
        component="a"
        href={to.evidence(table.name)}
        target="_blank"
        variant="default"
        leftSection={<FileCheck2 size={15} />}
      >
        Evidence
      </Button>
      {operates && (
        <Button variant="default" onClick={() => setVerifying(true)}>
          Verify
        </Button>
      )}
      <ChangeMenu table={table} onDone={setDone} />
      {isVerifying && <VerifyDialog table={table.name} onClose={() => setVerifying(false)} />}
    </>
  );
  return (
    <Page
      title={shortName(name)}
      parent={{ href: '/tables', label: 'Tables' }}
      badge={table?.health && <Status state={table.health.status} pill />}
      about={table?.comment}
      actions={actions}
    >
      {done && <Notice tone="good">{done}</Notice>}
      {table?.health?.backfill_command && (
        <Notice tone="bad">
          Some dates were made from input that has since been changed or taken out. To make them again:{' '}
          <code>{table.health.backfill_command}</code>
        </Notice>
      )}
      <Loaded query={query}>{(data) => <Details table={data} />}</Loaded>
    </Page>
  );
}
