import { Button, Checkbox, Stack, Text } from '@mantine/core';
import { useState } from 'react';
import { api, problemOf, refresh, type Schemas } from '../../api/client';

import { useRights } from '../../api/session';
import { Dialog, Reason } from '../../components/dialog';
import { Page, Section } from '../../components/layout';
import { Loaded, Notice } from '../../components/states';
import { Status } from '../../components/status';
import { At } from '../../components/time';
import { counted } from '../../format';
import { to } from '../../links';
import { BackfillCalendar } from './backfill.calendar';
import { BackfillProgress } from './backfill.progress';

interface DialogProps {
  backfill: Schemas['Backfill'];
  onClose: () => void;
}

function CancelDialog({ backfill: { id }, onClose }: DialogProps) {
  const [reason, setReason] = useState('');
  const cancel = api.useMutation('post', '/api/v1/backfills/{id}/cancel', { onSuccess: onClose, onSettled: refresh });
  const submit = () => cancel.mutate({ params: { path: { id } }, body: { reason: reason.trim() || undefined } });
  return (
    <Dialog title="Cancel this backfill" verb="Cancel the backfill" action={cancel} onSubmit={submit} onClose={onClose}>
      <Text size="sm">
        Its run is stopped, and no other starts. The dates that succeeded stay, and a repair goes on.
      </Text>
      <Reason value={reason} onChange={setReason} />
    </Dialog>
  );
}

function RepairDialog({ backfill: { id, progress }, onClose }: DialogProps) {
  const [reason, setReason] = useState('');
  const repair = api.useMutation('post', '/api/v1/backfills/{id}/repair', { onSuccess: onClose, onSettled: refresh });
  const [isForced, setForced] = useState(false);
  const needsForce = isForced || (repair.isError && problemOf(repair.error).code === 'needs_force');
  const submit = () =>
    repair.mutate({
      params: { path: { id } },
      body: { force: isForced || undefined, reason: reason.trim() || undefined },
    });
  const verb = `Run ${counted(progress.dates - progress.succeeded, 'date')}`;
  return (
    <Dialog title="Repair this backfill" verb={verb} action={repair} onSubmit={submit} onClose={onClose}>
      <Text size="sm">Only the dates that have not succeeded run, oldest first.</Text>
      {needsForce && (
        <Checkbox
          label="Go ahead all the same"
          checked={isForced}
          onChange={({ target }) => setForced(target.checked)}
        />
      )}
      <Reason value={reason} onChange={setReason} />
    </Dialog>
  );
}

export function BackfillPage({ id }: { id: string }) {
  const { operates } = useRights();
  const [dialog, setDialog] = useState<'cancel' | 'repair'>();
  const query = api.useQuery(
    'get',
    '/api/v1/backfills/{id}',
    { params: { path: { id } } },
    { refetchInterval: ({ state }) => (state.data?.ended_at === null ? 1000 : 10_000) },
  );
  const backfill = query.data;
  const close = () => setDialog(undefined);
  const action =
    backfill?.ended_at === null ? (
      <Button variant="default" onClick={() => setDialog('cancel')}>
        Cancel
      </Button>
    ) : (
      backfill && backfill.state !== 'SUCCESS' && <Button onClick={() => setDialog('repair')}>Repair</Button>
    );
  return (
    <Page
      title="Backfill"
      parent={backfill && { href: to.job(backfill.job), label: backfill.job }}
      badge={backfill && <Status state={backfill.state} pill />}
      about={
        backfill && (
          <>
            Started <At time={backfill.created_at} /> by {backfill.started_by}
            {backfill.reason && `: ${backfill.reason}`} · <code>{id}</code>
          </>
        )
      }
      actions={operates && action}
    >
      <Loaded query={query}>
        {({ from, to: last, note, progress, runs }) => (
          <Section title={`From ${from} to ${last}`}>
            <Stack>
              {note && <Notice tone="warn">{note}</Notice>}
              <BackfillProgress {...progress} />
              <BackfillCalendar runs={runs} />
            </Stack>
          </Section>
        )}
      </Loaded>
      {backfill && dialog === 'cancel' && <CancelDialog backfill={backfill} onClose={close} />}
      {backfill && dialog === 'repair' && <RepairDialog backfill={backfill} onClose={close} />}
    </Page>
  );
}
