import { Button, Checkbox, Group } from '@mantine/core';
import { Download } from 'lucide-react';
import { useState } from 'react';
import type { Schemas } from '../../api/client';
import { Quiet, Section } from '../../components/layout';
import { Pager } from '../../components/lists';
import { RowsTable } from '../../components/rows.table';
import { Empty } from '../../components/states';
import { count, counted } from '../../format';
import { withQuery } from '../../links';
import { type Change, DiscardDialog, ReplayDialog } from './close.dialogs';
import { type Selection, tickedSelection } from './selection';

const OURS = /^_(?:failed_rules|status|row_id|run_id|quarantined_at|closed_(?:at|by|reason)|edit)$/;

/** An export names the ticked rows in its address, and proxies refuse one of more than 8 kB. */
const MAX_TICKED = 100;

export type CloseKind = 'replay' | 'discard';

interface Props {
  table: string;
  page: Schemas['QuarantinePage'];
  filter: { where?: string; rule?: string; status: string };
  /** The text in the Where field, which may not be applied yet. */
  typedWhere: string | undefined;
  onApplyTyped: () => void;
  canClose: boolean;
  dialog: CloseKind | undefined;
  onOpen: (dialog: CloseKind) => void;
  onClose: (done?: Change) => void;
}

/** A page of quarantined rows. Its actions take the ticked rows, or else all that the filter finds, as it is typed. */
export function QuarantineRows({
  table,
  page,
  filter,
  typedWhere,
  onApplyTyped,
  canClose,
  dialog,
  onOpen,
  onClose,
}: Props) {
  const { total, columns, items, next_cursor } = page;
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

  const selection: Selection =
    ticked.length > 0
      ? tickedSelection(ticked)
      : { rows: total, filter: { where: filter.where, rule: filter.rule }, isTicked: false };
  const exported = selection.isTicked ? selection.filter : { ...filter, where: typedWhere };
  const applyTyped = () => {
    if (!selection.isTicked) onApplyTyped();
  };
  const open = (kind: CloseKind) => {
    applyTyped();
    onOpen(kind);
  };
  const close = (done?: Change) => {
    if (done) setTicked([]);
    onClose(done);
  };
  const tick = (index: number) => {
    const id = ids[index] ?? '';
    return (
      <Checkbox
        size="xs"
        aria-label={`Choose row ${index + 1}`}
        checked={ticked.includes(id)}
        disabled={ticked.length >= MAX_TICKED && !ticked.includes(id)}
        onChange={({ target }) => setTicked(target.checked ? [...ticked, id] : ticked.filter((each) => each !== id))}
      />
    );
  };
  const actions = total > 0 && (
    <Group gap="xs">
      <Button
        component="a"
        href={withQuery(`/api/v1/tables/${encodeURIComponent(table)}/quarantine/export`, exported)}
        download
        size="xs"
        variant="default"
        leftSection={<Download size={14} />}
        onClick={applyTyped}
      >
        Export CSV
      </Button>
      {canClose && (
        <Button size="xs" variant="default" onClick={() => open('discard')}>
          Discard…
        </Button>
      )}
      {canClose && (
        <Button size="xs" onClick={() => open('replay')}>
          Fix and replay…
        </Button>
      )}
    </Group>
  );
  return (
    <Section
      title={selection.isTicked ? `${count(ticked.length)} of ${counted(total, 'row')} chosen` : counted(total, 'row')}
      aside={actions}
    >
      {ticked.length >= MAX_TICKED && <Quiet>At most {MAX_TICKED} rows can be ticked. For more, use a filter.</Quiet>}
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
      {dialog === 'replay' && (
        <ReplayDialog table={table} selection={selection} columns={own.map(({ name }) => name)} onClose={close} />
      )}
      {dialog === 'discard' && <DiscardDialog table={table} selection={selection} onClose={close} />}
    </Section>
  );
}
