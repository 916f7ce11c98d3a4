import { Button, NativeSelect, Text } from '@mantine/core';
import { Play } from 'lucide-react';
import { useState } from 'react';
import { api, LIVE, named, PAGED, type Schemas } from '../../api/client';
import { useRights } from '../../api/session';
import { Chart } from '../../components/chart';
import Graph from '../../components/graph';
import { Page, Quiet, Section } from '../../components/layout';
import { Pager } from '../../components/lists';
import { Empty, Loaded } from '../../components/states';
import { lookOf, Status } from '../../components/status';
import { Ago, At } from '../../components/time';
import { counted, dayAndTime, duration, tableTriggerText, words } from '../../format';
import { to, useView } from '../../links';
import { BackfillDialog } from './backfill.dialog';
import { JobBackfills } from './job.backfills';
import { PauseSwitch } from './pause.switch';
import { RunMatrix } from './run.matrix';
import { StartDialog } from './start.dialog';

const RUN_STATES = ['SUCCESS', 'FAILED', 'RUNNING', 'QUEUED', 'CANCELED', 'SKIPPED'] as const;

function History({ job }: { job: Schemas['JobGraph'] }) {
  const { oneOf, set, cursor } = useView();
  const state = oneOf('state', RUN_STATES);
  const history = api.useQuery(
    'get',
    '/api/v1/jobs/{name}/history',
    { params: { path: { name: job.name }, query: { limit: 20, cursor, state } } },
    { ...LIVE, ...PAGED },
  );
  const choices = [
    { value: '', label: 'All runs' },
    ...RUN_STATES.map((value) => ({ value, label: lookOf(value).label })),
  ];
  const runs = history.data?.items ?? [];
  return (
    <>
      <Section
        title="Runs"
        aside={
          <NativeSelect
            size="xs"
            aria-label="State"
            data={choices}
            value={state ?? ''}
            onChange={({ target }) => set({ state: target.value })}
          />
        }
      >
        <Loaded query={history}>
          {({ items, next_cursor }) => (
            <>
              {items.length > 0 ? (
                <RunMatrix runs={items} tasks={job.tasks} />
              ) : (
                <Empty title={state ? 'No run is in that state' : 'It has not run yet'} />
              )}
              <Pager next={next_cursor} />
            </>
          )}
        </Loaded>
      </Section>
      {runs.length > 1 && (
        <Section title="Duration" aside={<Quiet>Without repairs. A cross marks a failed run.</Quiet>}>
          <Chart
            title="The duration of each run"
            kind="bars"
            format={(seconds) => duration(seconds * 1000)}
            points={runs.toReversed().map((run) => ({
              label: dayAndTime(run.created_at),
              value: run.seconds,
              flag: run.state === 'FAILED' ? 'Failed' : undefined,
            }))}
          />
        </Section>
      )}
    </>
  );
}

function Schedule({
  job: {
    schedule_text,
    continuous,
    on_table_update,
    next_runs: [next],
  },
}: {
  job: Schemas['JobGraph'];
}) {
  const triggers = [tableTriggerText(on_table_update), schedule_text].filter(Boolean).join(' · ');
  return (
    <>
      {triggers || (continuous ? `Updates ${continuous} whenever its input changes` : 'It has no schedule')}
      {next && (
        <>
          {' '}
          · next <At time={next} zoned />, <Ago time={next} />
        </>
      )}
    </>
  );
}

export default function JobPage({ name }: { name: string }) {
  const { operates } = useRights();
  const [dialog, setDialog] = useState<'start' | 'backfill'>();
  const close = () => setDialog(undefined);
  const query = api.useQuery('get', '/api/v1/jobs/{name}/graph', named(name), LIVE);
  const job = query.data;
  const actions = job && operates && (
    <>
      <PauseSwitch job={job} />
      <Button ml="xs" variant="default" onClick={() => setDialog('backfill')}>
        Backfill
      </Button>
      <Button leftSection={<Play size={15} />} onClick={() => setDialog('start')}>
        Run now
      </Button>
    </>
  );
  return (
    <Page
      title={name}
      parent={{ href: '/', label: 'Jobs' }}
      badge={job?.paused && <Status state="paused" pill />}
      about={job && <Schedule job={job} />}
      actions={actions}
    >
      <Loaded query={query}>
        {(data) => (
          <>
            {data.description && <Text size="sm">{data.description}</Text>}
            {data.tags.length > 0 && <Quiet>Tags: {data.tags.join(', ')}</Quiet>}
            <Section title="Tasks" aside={<Quiet>What follows a gate reads only data that it has passed.</Quiet>}>
              <Graph
                label="The job's tasks"
                nodes={data.tasks.map(({ key, kind, depends_on, is_gate, outputs }) => {
                  const tables = outputs.filter(({ is_table, updated_at }) => is_table && updated_at);
                  const detail = kind === 'pipeline' ? counted(outputs.length, 'table') : words(kind);
                  return {
                    id: key,
                    title: key,
                    after: depends_on,
                    isGate: is_gate,
                    detail,
                    href: tables.slice(-1).map((table) => to.table(table.name))[0],
                  };
                })}
              />
            </Section>
            <History job={data} />
            <JobBackfills job={name} />
            {dialog === 'start' && <StartDialog job={data} onClose={close} />}
            {dialog === 'backfill' && <BackfillDialog job={data} onClose={close} />}
          </>
        )}
      </Loaded>
    </Page>
  );
}
