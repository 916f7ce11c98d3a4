import { Group, TextInput } from '@mantine/core';
import { useState } from 'react';
import { useLocation } from 'wouter';
import { bodyOf, http, type Schemas } from '../../api/client';
import { DryRunDialog, type Sending } from '../../components/dry-run.dialog';
import { Notice } from '../../components/states';
import { counted, shortName } from '../../format';
import { to } from '../../links';
import { ParameterFields } from './parameter.fields';

type Plan = Schemas['BackfillPlan'];

function lossesOf({ views_left_behind, dates }: Plan): string[] {
  const last = dates.at(-1) ?? '';
  return views_left_behind.map(
    (view) => `${shortName(view)} uses :run_date, and would show ${last} until its next run.`,
  );
}

export function BackfillDialog({ job, onClose }: { job: Schemas['JobGraph']; onClose: () => void }) {
  const [, navigate] = useLocation();
  const [request, setRequest] = useState({ from: '', to: '', parameters: job.parameters });
  const send = ({ common, header }: Sending<Plan>) =>
    bodyOf(
      http.POST('/api/v1/jobs/{name}/backfills', {
        params: { path: { name: job.name }, header },
        body: { ...request, ...common },
      }),
    );
  const dateField = (label: string, field: 'from' | 'to') => (
    <TextInput
      type="date"
      label={label}
      required
      value={request[field]}
      onChange={({ target }) => setRequest({ ...request, [field]: target.value })}
    />
  );
  return (
    <DryRunDialog
      title={`Backfill ${job.name}`}
      request={request}
      tryOut={async (sending) => (await send(sending)) as Plan}
      act={async (sending) => (await send(sending)) as Schemas['Backfill']}
      verbFor={({ dates }) => `Run ${counted(dates.length, 'date')}`}
      lossesOf={lossesOf}
      describe={({ dates }) => (
        <Notice>
          It would run {counted(dates.length, 'date')}, one at a time and oldest first. Other runs of the job go ahead
          of it. Nothing has been started yet.
        </Notice>
      )}
      onDone={({ id }) => navigate(to.backfill(id))}
      onClose={onClose}
    >
      <Group grow>
        {dateField('First date', 'from')}
        {dateField('Last date', 'to')}
      </Group>
      <ParameterFields values={request.parameters} onChange={(parameters) => setRequest({ ...request, parameters })} />
    </DryRunDialog>
  );
}
