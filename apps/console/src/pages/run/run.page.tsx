import { Button, Grid, Stack, Text } from '@mantine/core';
import { Wrench } from 'lucide-react';
import { lazy, Suspense, useEffect, useState } from 'react';
import { api, named, refresh, type Run, type Schemas } from '../../api/client';
import { useRights } from '../../api/session';
import { Dialog, Reason } from '../../components/dialog';
import { Page, Quiet, Section, To } from '../../components/layout';
import { Loaded, Loading, Notice } from '../../components/states';
import { lookOf, Status } from '../../components/status';
import { At } from '../../components/time';
import { between, counted, duration } from '../../format';
import { to, useView } from '../../links';
import { Failures, hasFailed } from './failures';
import { RepairDialog, type RepairWish } from './repair.dialog';
import { TaskProgress } from './task.items';
import { TaskPanel } from './task.panel';
import { Timeline } from './timeline';
import { RunWaivers } from './waiver.notices';

const Graph = lazy(() => import('../../components/graph'));

function Origin({ run: { started_by, created_at, ended_at, repairs, parameters, backfill_id } }: { run: Run }) {
  const isOfItsDay = parameters.run_date === created_at.slice(0, 10);
  const values = Object.entries(parameters).filter(([name]) => name !== 'run_date' || !isOfItsDay);
  return (
    <>
      Started <At time={created_at} /> by {started_by}
      {backfill_id && (
        <>
          , in{' '}
          <To href={to.backfill(backfill_id)} td="underline">
            a backfill
          </To>
        </>
      )}
      {repairs > 0
        ? ` · ${counted(repairs, 'repair')}`
        : ended_at && ` · took ${duration(between(created_at, ended_at))}`}
      {values.map(([name, value]) => ` · ${name} = ${value}`)}
    </>
  );
}

function CancelDialog({ run, onClose }: { run: Run; onClose: () => void }) {
  const [reason, setReason] = useState('');
  const cancel = api.useMutation('post', '/api/v1/runs/{id}/cancel', { onSuccess: onClose, onSettled: refresh });
  const submit = () =>
    cancel.mutate({ params: { path: { id: run.id } }, body: { reason: reason.trim() || undefined } });
  return (
    <Dialog title="Cancel this run" verb="Cancel the run" action={cancel} onSubmit={submit} onClose={onClose}>
      <Text size="sm">
        Running tasks are stopped, and no others start. What has been committed stays, and the run can be repaired
        later.
      </Text>
      <Reason value={reason} onChange={setReason} />
    </Dialog>
  );
}

function Details({
  run,
  job,
  onRepair,
}: {
  run: Run;
  job: Schemas['JobGraph'] | undefined;
  onRepair: ((wish: RepairWish) => void) | undefined;
}) {
  const { get } = useView();
  const { tasks } = run;
  const chosen =
    tasks.find(({ key }) => key === get('task')) ??
    tasks.find(hasFailed) ??
    tasks.find(({ state }) => state === 'RUNNING') ??
    tasks.at(-1);
  const gates = new Set(job?.tasks.filter(({ is_gate }) => is_gate).map(({ key }) => key));
  const nodes = tasks.map(({ key, state, depends_on, items }) => ({
    ...{ id: key, title: key, after: depends_on, isGate: gates.has(key), tone: lookOf(state).tone },
    ...{
      detail: <TaskProgress state={state} items={items} />,
      href: to.run(run.id, key),
      isCurrent: key === chosen?.key,
    },
  }));
  return (
    <>
      {run.outer_run && (
        <Notice>
          This run is part of <To href={to.run(run.outer_run.id, run.outer_run.task)}>a run of {run.outer_run.job}</To>,
          whose task {run.outer_run.task} started it.
        </Notice>
      )}
      {run.waiting_for && <Notice>It waits for {run.waiting_for}.</Notice>}
      {run.note && <Notice tone="warn">{run.note}</Notice>}
      {run.state === 'SUCCESS' && run.repairs > 0 && <Notice tone="good">Repaired. The run has now succeeded.</Notice>}
      <Failures run={run} job={job} first={chosen?.key} onRepair={onRepair} />
      <RunWaivers run={run} />
      <Grid>
        <Grid.Col span={{ base: 12, lg: 6 }}>
          <Stack>
            <Section title="Tasks">
              <Suspense fallback={<Loading />}>
                <Graph label="The run's tasks" nodes={nodes} />
              </Suspense>
            </Section>
            <Timeline run={run} />
          </Stack>
        </Grid.Col>
        <Grid.Col span={{ base: 12, lg: 6 }}>
          {chosen && <TaskPanel key={chosen.key} run={run} task={chosen} onRepair={onRepair} />}
        </Grid.Col>
      </Grid>
    </>
  );
}

export function RunPage({ id }: { id: string }) {
  const { operates } = useRights();
  const [dialog, setDialog] = useState<RepairWish | 'cancel'>();
  const query = api.useQuery(
    'get',
    '/api/v1/runs/{id}',
    { params: { path: { id } } },
    { refetchInterval: ({ state }) => (state.data?.ended_at === null ? 700 : 10_000) },
  );
  const run = query.data;
  const { data: job, refetch } = api.useQuery('get', '/api/v1/jobs/{name}/graph', named(run?.job ?? ''), {
    enabled: run !== undefined,
  });
  const endedAt = run?.ended_at;
  useEffect(() => {
    if (endedAt) void refetch({ cancelRefetch: false });
  }, [endedAt, refetch]);

  const close = () => setDialog(undefined);
  const isBroken = run?.state === 'FAILED' || run?.state === 'CANCELED';
  const action =
    run?.ended_at === null ? (
      <Button variant="default" onClick={() => setDialog('cancel')}>
        Cancel
      </Button>
    ) : (
      isBroken && (
        <Button leftSection={<Wrench size={15} />} onClick={() => setDialog({})}>
          Repair
        </Button>
      )
    );
  return (
    <Page
      title="Run"
      parent={run && { href: to.job(run.job), label: run.job }}
      badge={run && <Status state={run.state} pill />}
      about={
        run && (
          <>
            <Origin run={run} /> · <code>{run.id}</code>
          </>
        )
      }
      actions={operates ? action : isBroken && <Quiet>An operator can repair it.</Quiet>}
    >
      <Loaded query={query}>
        {(data) => <Details run={data} job={job} onRepair={operates && data.ended_at ? setDialog : undefined} />}
      </Loaded>
      {run &&
        dialog &&
        (dialog === 'cancel' ? (
          <CancelDialog run={run} onClose={close} />
        ) : (
          <RepairDialog run={run} wish={dialog} onClose={close} />
        ))}
    </Page>
  );
}
