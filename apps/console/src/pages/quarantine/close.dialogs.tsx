import { Text } from '@mantine/core';
import { useState } from 'react';
import { api, named, problemOf, refresh, type Schemas } from '../../api/client';
import { useIdempotencyHeader } from '../../api/idempotency';
import { ColumnFixes, type Fix, setOf } from '../../components/column.fixes';
import { Dialog, Reason } from '../../components/dialog';
import { RowsTable } from '../../components/rows.table';
import { Notice, Problem } from '../../components/states';
import { count, counted, listed } from '../../format';
import { type Selection, SelectionSummary } from './selection';

export type Change = Schemas['QuarantineChange'];

interface Props {
  table: string;
  /** A dialog keeps the one that it opened with, whatever the page behind it reads later. */
  selection: Selection;
  onClose: (done?: Change) => void;
}

const REPLAY = '/api/v1/tables/{name}/quarantine/replay';

function Verdict({ change: { selected, replayed, rules, failing_rows } }: { change: Change }) {
  const broken = rules.filter(({ failed }) => failed > 0).map(({ name, failed }) => `${name} (${count(failed)})`);
  return (
    <>
      <Notice tone={replayed === selected ? 'good' : 'warn'}>
        {count(replayed)} of {counted(selected, 'row')} would pass.
        {broken.length > 0 && ` Still broken: ${listed(broken)}.`} Nothing has been changed yet.
      </Notice>
      {failing_rows && <RowsTable label="The rows that would stay in quarantine" height={180} {...failing_rows} />}
    </>
  );
}

export function ReplayDialog({ table, selection: opened, columns, onClose }: Props & { columns: string[] }) {
  const [selection] = useState(opened);
  const headerFor = useIdempotencyHeader();
  const [fixes, setFixes] = useState<Fix[]>([]);
  const [reason, setReason] = useState('');
  const trial = api.useMutation('post', REPLAY);
  const replay = api.useMutation('post', REPLAY, { onSuccess: onClose, onSettled: refresh });
  const change = (next: typeof fixes) => {
    setFixes(next);
    trial.reset();
  };
  const edit = { ...selection.filter, set: setOf(fixes) };

  const passing = trial.data?.replayed;
  const check = () => {
    replay.reset();
    trial.mutate({ ...named(table), body: { ...edit, dry_run: true } });
  };
  const confirm = () => {
    const request = { ...edit, if_selected: trial.data?.selected };
    const params = { path: { name: table }, header: headerFor(request) };
    replay.mutate(
      { params, body: { ...request, reason: reason.trim() || undefined } },
      {
        // A refusal calls for a new dry run. Where only the answer may be lost, the same request is sent again.
        onError: (error) => {
          if (problemOf(error).code !== 'unreachable') trial.reset();
        },
      },
    );
  };
  return (
    <Dialog
      title={`Fix and replay ${counted(selection.rows, 'row')}`}
      verb={passing === undefined ? 'Dry run' : `Replay ${counted(passing, 'row')}`}
      isReady={passing !== 0}
      action={passing === undefined ? { isPending: trial.isPending, error: replay.error } : replay}
      onSubmit={passing === undefined ? check : confirm}
      onClose={() => onClose()}
    >
      <SelectionSummary selection={selection} />
      <Text size="sm">
        Today's rules judge the rows again. Those that pass are appended to the table, and the others stay here. The
        originals stay on record.
      </Text>
      <ColumnFixes columns={columns} fixes={fixes} onChange={change} />
      <Reason value={reason} onChange={setReason} />
      <Problem error={trial.error} />
      {trial.data && <Verdict change={trial.data} />}
    </Dialog>
  );
}

export function DiscardDialog({ table, selection: opened, onClose }: Props) {
  const [selection] = useState(opened);
  const headerFor = useIdempotencyHeader();
  const [reason, setReason] = useState('');
  const discard = api.useMutation('post', '/api/v1/tables/{name}/quarantine/discard', {
    onSuccess: onClose,
    onSettled: refresh,
  });
  const request = { ...selection.filter, if_selected: selection.rows };
  const submit = () =>
    discard.mutate({ params: { path: { name: table }, header: headerFor(request) }, body: { ...request, reason } });
  const title = `Discard ${counted(selection.rows, 'row')}`;
  return (
    <Dialog
      title={title}
      verb={title}
      action={discard}
      isReady={selection.rows > 0}
      onSubmit={submit}
      onClose={() => onClose()}
    >
      <SelectionSummary selection={selection} />
      <Text size="sm">They stay on record as discarded, and can't be replayed afterwards.</Text>
      <Reason value={reason} onChange={setReason} required />
    </Dialog>
  );
}
