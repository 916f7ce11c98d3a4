import { Button, Checkbox, Group, NativeSelect, SimpleGrid, TextInput } from '@mantine/core';
import { Download } from 'lucide-react';
import { useState } from 'react';
import { api, PAGED, type Schemas } from '../../api/client';
import { useRights } from '../../api/session';
import { Page, Section, Tile, To } from '../../components/layout';
import { Pager } from '../../components/lists';
import { RowsTable } from '../../components/rows.table';
import { Empty, Loaded, NoRowRights, Notice } from '../../components/states';
import { count, counted, shortName, words } from '../../format';
import { to, useView, withQuery } from '../../links';
import { type Change, DiscardDialog, ReplayDialog } from './close.dialogs';

const STATUSES = ['open', 'replayed', 'discarded', 'all'] as const;
const ROWS = '/api/v1/tables/{name}/quarantine';
const OURS = /^_(?:failed_rules|status|row_id|run_id|quarantined_at|closed_(?:at|by|reason)|edit)$/;

function Filter() {
  const { get, set } = useView();
  const [where, setWhere] = useState(get('where') ?? '');
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        set({ where: where.trim() });
      }}
    >
      <Group gap="xs" align="flex-end">
        <TextInput
          label="Where"
          flex="1 1 220px"
          placeholder="SQL, such as amount < 0"
          spellCheck={false}
          value={where}
          onChange={({ target }) => setWhere(target.value)}
        />
        <Button type="submit" variant="default">
          Filter
        </Button>
        <NativeSelect
          label="Status"
          data={STATUSES.map((value) => ({ value, label: words(value) }))}
          value={get('status') ?? 'open'}
          onChange={({ target }) => set({ status: target.value })}
        />
      </Group>
    </form>
  );
}

interface RowsProps {
  table: string;
  page: Schemas['QuarantinePage'];
  filter: { where?: string; rule?: string; status: string };
  canClose: boolean;
  onDone: (change: Change) => void;
}

function Rows({ table, page: { total, columns, items, next_cursor }, filter, canClose, onDone }: RowsProps) {
  const [dialog, setDialog] = useState<'replay' | 'discard'>();
  const [ticked, setTicked] = useState<string[]>([]);
  const ids = items.map(({ _row_id }) => (typeof _row_id === 'string' ? _row_id : ''));
  const own = columns.filter(({ name }) => !OURS.test(name));
  const others = [
    '_quarantined_at',
    ...(filter.status === 'open' ? [] : ['_status', '_closed_by', '_closed_reason', '_edit']),
  ];
  const shown = [
    { name: '_failed_rules', type: 'string' },
    ...own,
    ...columns.filter(({ name }) => others.includes(name)),
  ];
  const rows = items.map((item) => shown.map(({ name }) => item[name]));
  const chosen = {
    table,
    rows: ticked.length || total,
    selection:
      ticked.length > 0
        ? { where: `_row_id IN ('${ticked.join("', '")}')` }
        : { where: filter.where, rule: filter.rule },
    onClose: (change?: Change) => {
      setDialog(undefined);
      if (!change) return;
      setTicked([]);
      onDone(change);
    },
  };
  const tick = (index: number) => {
    const id = ids[index] ?? '';
    return (
      <Checkbox
        size="xs"
        aria-label={`Choose row ${index + 1}`}
        checked={ticked.includes(id)}
        onChange={({ target }) => setTicked(target.checked ? [...ticked, id] : ticked.filter((each) => each !== id))}
      />
    );
  };
  const aside = total > 0 && (
    <Group gap="xs">
      <Button
        component="a"
        href={withQuery(`/api/v1/tables/${encodeURIComponent(table)}/quarantine/export`, filter)}
        download
        size="xs"
        variant="default"
        leftSection={<Download size={14} />}
      >
        Export CSV
      </Button>
      {canClose && (
        <Button size="xs" variant="default" onClick={() => setDialog('discard')}>
          Discard…
        </Button>
      )}
      {canClose && (
        <Button size="xs" onClick={() => setDialog('replay')}>
          Fix and replay…
        </Button>
      )}
    </Group>
  );
  return (
    <Section
      title={ticked.length > 0 ? `${count(ticked.length)} of ${counted(total, 'row')} chosen` : counted(total, 'row')}
      aside={aside}
    >
      {rows.length > 0 ? (
        <RowsTable
          label="Quarantined rows"
          height="58vh"
          columns={shown}
          rows={rows}
          lead={canClose ? { title: 'Choose', cell: tick } : undefined}
        />
      ) : (
        <Empty title="No such rows">Closed rows show under another status.</Empty>
      )}
      <Pager next={next_cursor} />
      {dialog === 'replay' && <ReplayDialog {...chosen} columns={own.map(({ name }) => name)} />}
      {dialog === 'discard' && <DiscardDialog {...chosen} />}
    </Section>
  );
}

export function QuarantinePage({ table }: { table: string }) {
  const [{ get, set, oneOf, cursor }, { operates, readsRows }, [done, setDone]] = [
    useView(),
    useRights(),
    useState<Change>(),
  ];
  const [rule, where, status] = [get('rule'), get('where'), oneOf('status', STATUSES) ?? 'open'];
  const [path, options] = [{ name: table }, { ...PAGED, enabled: readsRows }];
  const page = api.useQuery(
    'get',
    ROWS,
    { params: { path, query: { rule, where, status, limit: 50, cursor } } },
    options,
  );
  // While one rule is chosen, the others' counts stay on show.
  const all = api.useQuery(
    'get',
    ROWS,
    { params: { path, query: { where, status, limit: 1 } } },
    { ...options, enabled: readsRows && rule !== undefined },
  );
  const counts = rule === undefined ? page.data : all.data;
  return (
    <Page
      title={shortName(table)}
      parent={{ href: '/quarantine', label: 'Quarantine' }}
      about={
        <>
          The rows that <To href={to.table(table)}>the table's</To> rules have dropped, newest first.
        </>
      }
    >
      {!readsRows ? (
        <NoRowRights />
      ) : (
        <>
          {done && (
            <Notice tone="good">
              {done.discarded > 0
                ? `Discarded ${counted(done.discarded, 'row')}.`
                : `Replayed ${counted(done.replayed, 'row')}. Other pipelines see them after the next run of ${done.pipeline}, and through their gates.`}
            </Notice>
          )}
          <SimpleGrid cols={{ base: 2, sm: 4 }}>
            {counts && (
              <Tile
                label="Any rule"
                value={count(counts.total)}
                choice={{ isChosen: rule === undefined, toggle: () => set({ rule: undefined }) }}
              />
            )}
            {counts?.reasons.map((each) => (
              <Tile
                key={each.rule}
                label={each.rule}
                value={count(each.rows)}
                choice={{
                  isChosen: each.rule === rule,
                  toggle: () => set({ rule: each.rule === rule ? undefined : each.rule }),
                }}
              />
            ))}
          </SimpleGrid>
          <Filter key={where} />
          <Loaded query={page}>
            {(data) => (
              <Rows
                key={JSON.stringify([rule, where, status])}
                table={table}
                page={data}
                filter={{ rule, where, status }}
                canClose={operates && data.closable && status === 'open' && !page.isPlaceholderData}
                onDone={setDone}
              />
            )}
          </Loaded>
        </>
      )}
    </Page>
  );
}
