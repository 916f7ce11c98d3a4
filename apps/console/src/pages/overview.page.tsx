import { Box, Button, Group, Text } from '@mantine/core';
import { Workflow } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { Link } from 'wouter';
import { api, LIVE, PAGED, type Schemas } from '../api/client';
import { useRights } from '../api/session';
import { Page, Quiet, Section, To } from '../components/layout';
import { List, Pager, SearchBox } from '../components/lists';
import { Empty, Loaded, Notice } from '../components/states';
import { runState, Status, StatusCell } from '../components/status';
import { Ago, At } from '../components/time';
import { count, counted, dayAndTime, tableTriggerText, words } from '../format';
import { to, useView } from '../links';
import { DismissDialog } from './dismiss.dialog';
import { JobFilters } from './job/job.filters';
import { PauseSwitch } from './job/pause.switch';

interface Concern {
  state: string;
  label: string;
  title: string;
  detail: ReactNode;
  link?: [label: string, href: string];
  /** The destination whose undelivered alerts this is about. */
  destination?: string;
}

/** One failure makes many tables late, and they must not crowd it out. */
function tableConcerns(tables: Schemas['TableHealth'][]): Concern[] {
  const status = tables[0]?.status ?? '';
  const common = { state: status, label: words(status) };
  if (tables.length > 2) {
    const links = tables.slice(0, 8).map(({ dataset, table_name }, index) => (
      <span key={dataset}>
        {index > 0 && ', '}
        <To href={to.table(dataset)}>{table_name}</To>
      </span>
    ));
    return [
      {
        ...common,
        title: `${tables.length} tables are ${status}`,
        detail: (
          <>
            {links}
            {tables.length > 8 && ', and others'}
          </>
        ),
        link: ['Open tables', '/tables'],
      },
    ];
  }
  return tables.map((table) => ({
    ...common,
    title: `${table.table_name} is ${status}`,
    detail: whyUnhealthy(table),
    link: ['Open table', to.table(table.dataset)],
  }));
}

function whyUnhealthy(table: Schemas['TableHealth']) {
  const { status, backfill_command, next_update_at, row_count, expected_min, expected_max } = table;
  if (backfill_command)
    return `Some of its dates were made from input that has changed since. Run: ${backfill_command}`;
  if (status === 'late' && next_update_at)
    return (
      <>
        An update was expected <Ago time={next_update_at} />.
      </>
    );
  return `It got ${counted(row_count ?? 0, 'row')}, where ${count(expected_min ?? 0)} to ${count(expected_max ?? 0)} were expected.`;
}

function concernsOf({
  workers,
  failed_runs,
  late_jobs,
  unhealthy_tables,
  undelivered_alerts,
}: Schemas['Overview']): Concern[] {
  const noWorker: Concern = {
    state: 'FAILED',
    label: 'No worker',
    title: 'No worker is running',
    detail: (
      <>
        Runs wait until there is one. Start it with <code>tidegate worker</code>.
      </>
    ),
  };
  return [
    ...(workers === 0 ? [noWorker] : []),
    ...failed_runs.map(({ id, job, state, task, error, ended_at }): Concern => ({
      state: 'FAILED',
      label: 'Failed',
      title: task ? `${job} failed at ${task}` : `${job} failed`,
      detail: (
        <>
          {ended_at === null ? (
            'A repair is under way'
          ) : (
            <>
              {state === 'CANCELED' && 'Canceled '}
              <Ago time={ended_at} />
            </>
          )}
          {error && ` · ${state === 'FAILED' ? '' : 'An earlier attempt failed: '}${error.message.slice(0, 400)}`}
        </>
      ),
      link: ['See why', to.run(id, task)],
    })),
    ...late_jobs.map(({ job, due_at, run_id }): Concern => ({
      state: 'late',
      label: 'Late',
      title: `${job} has missed its deadline`,
      detail: (
        <>
          It was due <Ago time={due_at} />, and has not succeeded since.
        </>
      ),
      link: run_id ? ['Open run', to.run(run_id)] : ['Open job', to.job(job)],
    })),
    ...['stale', 'incomplete', 'late'].flatMap((status) =>
      tableConcerns(unhealthy_tables.filter((table) => table.status === status)),
    ),
    ...undelivered_alerts.map(({ destination, alerts, last_error }): Concern => ({
      state: 'PENDING',
      label: 'Undelivered',
      title: `${counted(alerts, 'alert')} did not reach ${destination}`,
      detail: last_error,
      link: ['Open alerts', '/alerts'],
      destination,
    })),
  ];
}

function Attention({ concerns }: { concerns: Concern[] }) {
  const { operates } = useRights();
  const [dismissing, setDismissing] = useState<string>();
  if (concerns.length === 0)
    return <Notice tone="good">Nothing needs attention. No run has failed, and no table is late or thin.</Notice>;
  return (
    <Section title="Needs attention" tone="bad" aside={<Quiet>{counted(concerns.length, 'item')}</Quiet>}>
      <div className="divided">
        {concerns.map(({ state, label, title, detail, link, destination }) => (
          <div key={title} className="concern">
            <Status state={state} label={label} pill />
            <Box miw={0}>
              <Text size="sm" fw={600}>
                {title}
              </Text>
              <Quiet>{detail}</Quiet>
            </Box>
            <Group component="span" gap={6} wrap="nowrap">
              {operates && destination !== undefined && (
                <Button size="xs" variant="default" onClick={() => setDismissing(destination)}>
                  Dismiss…
                </Button>
              )}
              {link && (
                <Button component={Link} href={link[1]} size="xs" variant="default" aria-label={`${link[0]}: ${title}`}>
                  {link[0]}
                </Button>
              )}
            </Group>
          </div>
        ))}
      </div>
      {dismissing !== undefined && <DismissDialog destination={dismissing} onClose={() => setDismissing(undefined)} />}
    </Section>
  );
}

function Jobs({ items }: { items: Schemas['JobSummary'][] }) {
  return (
    <List
      label="Jobs"
      items={items}
      columns={[
        {
          title: 'Job',
          cell: ({ name, description, tags, schedule_text, on_table_update, continuous }) => (
            <>
              <To href={to.job(name)} fw={600} fz="sm">
                {name}
              </To>
              {description && (
                <Text size="xs" maw={260} truncate title={description}>
                  {description}
                </Text>
              )}
              <Text size="xs" c="dimmed" maw={260} truncate title={schedule_text ?? undefined}>
                {schedule_text ?? tableTriggerText(on_table_update) ?? (continuous ? 'Continuous' : 'No schedule')}
              </Text>
              {tags.length > 0 && (
                <Text size="xs" c="dimmed" maw={260} truncate>
                  Tags: {tags.join(', ')}
                </Text>
              )}
            </>
          ),
        },
        {
          title: 'Last run',
          cell: ({ runs }) =>
            runs.slice(-1).map(({ id, state, created_at }) => (
              <div key={id}>
                <Status state={state} />
                <Text size="xs" c="dimmed">
                  Began <Ago time={created_at} />
                </Text>
              </div>
            )),
        },
        {
          title: 'Recent runs, newest last',
          cell: ({ runs }) => (
            <Group gap={3} className="strip">
              {runs.slice(-14).map(({ id, created_at, ...run }, index, shown) => (
                <StatusCell
                  key={id}
                  state={runState(run)}
                  href={to.run(id)}
                  about={dayAndTime(created_at)}
                  isSkipped={index < shown.length - 1}
                />
              ))}
              {runs.length === 0 && <Quiet>None yet</Quiet>}
            </Group>
          ),
        },
        {
          title: 'Next run',
          cell: ({ paused, next_runs: [next] }) =>
            paused ? <Status state="paused" /> : next ? <At time={next} zoned /> : '–',
        },
        { title: 'Pause', kind: 'actions', cell: (job) => <PauseSwitch job={job} /> },
      ]}
    />
  );
}

export function OverviewPage() {
  const { get, cursor } = useView();
  const filter = { search: get('search'), tag: get('tag'), paused: get('paused') === 'true' ? 'true' : undefined };
  const overview = api.useQuery(
    'get',
    '/api/v1/overview',
    { params: { query: { limit: 25, cursor, ...filter } } },
    { ...LIVE, ...PAGED },
  );
  return (
    <Page title="Overview" about={overview.isSuccess && counted(overview.data.workers, 'live worker')}>
      <Loaded query={overview}>
        {(data) => (
          <>
            <Attention concerns={concernsOf(data)} />
            <Section title="Jobs" aside={<SearchBox label="Find a job" />}>
              <JobFilters {...data} />
              {data.jobs.items.length > 0 ? (
                <Jobs items={data.jobs.items} />
              ) : (
                <Empty icon={Workflow} title={Object.values(filter).some(Boolean) ? 'No job matches' : 'No jobs yet'}>
                  Jobs come from a project: <code>tidegate init</code> writes one, and <code>tidegate deploy</code>{' '}
                  sends it here.
                </Empty>
              )}
              <Pager next={data.jobs.next_cursor} />
            </Section>
          </>
        )}
      </Loaded>
    </Page>
  );
}
