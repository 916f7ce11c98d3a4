import { Button, Group, Stack, Tabs, Text } from '@mantine/core';
import { useState } from 'react';
import { api, type Run, type Schemas, type Task } from '../../api/client';
import { useRights } from '../../api/session';
import { CodeBlock, Quiet, Section, To } from '../../components/layout';
import { List } from '../../components/lists';
import { Empty, Loaded, NoRowRights, Notice } from '../../components/states';
import { Status } from '../../components/status';
import { At } from '../../components/time';
import { between, counted, duration, shortName } from '../../format';
import { to, useView } from '../../links';
import { FlowResult } from './flow.result';
import type { RepairWish } from './repair.dialog';
import { TaskItems } from './task.items';
import { useTaskLogs } from './task.logs';
import { TaskTexts } from './task.texts';

const TABS = ['result', 'inputs', 'attempts', 'logs', 'sql'] as const;

interface Of {
  run: Run;
  task: Task;
}

function Result({
  task,
  work: { flows, outcome, child_run_id, items, values, error },
}: {
  task: Task;
  work: Task | Schemas['Attempt'];
}) {
  if (flows.length > 0)
    return (
      <div className="divided">
        {flows.map((flow) => (
          <FlowResult key={flow.dataset} flow={flow} />
        ))}
      </div>
    );
  if (items) return <TaskItems items={items} />;
  if (values) return <TaskTexts label="The values that it handed on" texts={values} />;
  if (outcome !== null)
    return (
      <Text size="sm">
        The condition was <b>{String(outcome)}</b>.
      </Text>
    );
  if (child_run_id)
    return (
      <Text size="sm">
        It started <To href={to.run(child_run_id)}>the run {child_run_id}</To>.
      </Text>
    );
  if (task.attempts.length > 0) return error ? null : <Quiet>It has no tables or rules to report.</Quiet>;
  const why = {
    UPSTREAM_FAILED: 'A task before it failed, so its tables are as they were.',
    EXCLUDED: 'It was left out, or its condition was not met.',
  };
  return (
    <Empty title="It has not run">
      {task.state === 'UPSTREAM_FAILED' || task.state === 'EXCLUDED' ? why[task.state] : undefined}
    </Empty>
  );
}

function Inputs({ work: { inputs, flows } }: { work: Task | Schemas['Attempt'] }) {
  const sources = [
    ...new Set(flows.flatMap((flow) => flow.inputs.filter(({ version }) => version === null).map(({ name }) => name))),
  ];
  if (inputs.length + sources.length === 0) return <Empty title="It read nothing from outside its pipeline" />;
  return (
    <Stack gap="xs">
      {inputs.length > 0 && (
        <List
          label="The versions that it read"
          items={inputs}
          columns={[
            { title: 'Table', cell: ({ table }) => <To href={to.table(table)}>{shortName(table)}</To> },
            {
              title: 'Version',
              cell: ({ version, newest_version }) =>
                `${version}${newest_version > version ? ` (${counted(newest_version - version, 'newer one')} held back)` : ''}`,
            },
            {
              title: 'From',
              kind: 'prose',
              cell: ({ held_by, unchecked, waivers }) =>
                held_by ? (
                  <To href={to.run(held_by.run_id)}>
                    the pass of {held_by.gate}
                    {waivers.length > 0 && `, with ${counted(waivers.length, 'waiver')}`}
                  </To>
                ) : (
                  `its last update${unchecked ? ', unchecked on purpose' : ''}`
                ),
            },
          ]}
        />
      )}
      {sources.map((name) => (
        <Quiet key={name}>
          It read <code>{name}</code>.
        </Quiet>
      ))}
    </Stack>
  );
}

function Attempts({ task, onShow }: { task: Task; onShow: (attempt: number) => void }) {
  if (task.attempts.length === 0) return <Empty title="It has had no attempt" />;
  return (
    <List
      label="Its attempts"
      items={task.attempts.toReversed()}
      columns={[
        { title: 'Attempt', cell: ({ number, repair }) => `${number}${repair > 0 ? `, in repair ${repair}` : ''}` },
        { title: 'State', cell: ({ state }) => <Status state={state} /> },
        {
          title: 'Started',
          cell: ({ started_at, worker }) =>
            started_at && (
              <span title={`On ${worker ?? ''}`}>
                <At time={started_at} />
              </span>
            ),
        },
        ...(task.attempts.some(({ engine }) => engine === 'spark')
          ? [
              {
                title: 'Engine',
                cell: (each: Task['attempts'][number]) =>
                  [each.engine, each.spark_application_id].filter(Boolean).join(', '),
              },
            ]
          : []),
        {
          title: 'Took',
          kind: 'number',
          cell: ({ started_at, ended_at }) => started_at && ended_at && duration(between(started_at, ended_at)),
        },
        {
          title: 'Show',
          kind: 'actions',
          cell: ({ number }) => (
            <Button
              size="compact-sm"
              fz="xs"
              variant="default"
              aria-label={`Show attempt ${number}`}
              onClick={() => onShow(number)}
            >
              Show
            </Button>
          ),
        },
      ]}
    />
  );
}

function Logs({ run, task }: Of) {
  const logs = useTaskLogs(run, task);
  return (
    <Loaded query={logs}>
      {({ items }) => (
        <Stack gap="xs">
          {items.length === 0 && <Empty title="It has printed nothing" />}
          {items.toReversed().map(({ attempt, text }) => (
            <div key={attempt}>
              <Quiet>Attempt {attempt}</Quiet>
              <CodeBlock label={`The output of attempt ${attempt}`}>{text}</CodeBlock>
            </div>
          ))}
        </Stack>
      )}
    </Loaded>
  );
}

function Source({ run, task, attempt }: Of & { attempt: number | undefined }) {
  const source = api.useQuery('get', '/api/v1/runs/{id}/tasks/{key}/source', {
    params: { path: { id: run.id, key: task.key }, query: { attempt } },
  });
  return (
    <Loaded query={source}>
      {({ revision, files }) => (
        <Stack gap="xs">
          {files.map(({ path, text }) => (
            <div key={path}>
              <Quiet>
                {path}, as of revision {revision}
              </Quiet>
              <CodeBlock label={path}>{text}</CodeBlock>
            </div>
          ))}
        </Stack>
      )}
    </Loaded>
  );
}

/** A task that is to run again, or is doing so, has no error of its own yet. The last one is then marked as history. */
function TaskError({ task }: { task: Task }) {
  const last = task.attempts.at(-1);
  if (last?.error && last.state === task.state) return <Notice tone="bad">{last.error.message}</Notice>;
  if (last?.state === 'SUCCESS') return null;
  const failed = task.attempts.findLast(({ error }) => error !== null);
  return (
    failed && (
      <Notice tone="quiet">
        <b>An earlier attempt ({failed.number}) failed:</b> {failed.error?.message}
      </Notice>
    )
  );
}

export function TaskPanel({ run, task, onRepair }: Of & { onRepair: ((wish: RepairWish) => void) | undefined }) {
  const [{ oneOf, set }, { readsLogs }, [shown, show]] = [useView(), useRights(), useState<number>()];
  const earlier = task.attempts.slice(0, -1).find(({ number }) => number === shown);
  const work = earlier ?? task;
  const isOutdated = !earlier && task.flows.length > 0 && task.attempts.at(-1)?.state !== task.state;
  const tab = oneOf('tab', TABS) ?? (task.kind === 'command' && readsLogs ? 'logs' : 'result');
  const choose = (value: string | null) => set({ task: task.key, tab: value }, true);
  const aside = (
    <Group gap="xs">
      <Status state={work.state} pill />
      {onRepair && (
        <Button size="xs" variant="default" onClick={() => onRepair({ task: task.key })}>
          Run from here…
        </Button>
      )}
    </Group>
  );
  return (
    <Section title={`Task ${task.key}`} aside={aside}>
      <Stack gap="xs">
        {earlier && (
          <Notice>
            This is attempt {earlier.number} of {task.attempts.length}.
          </Notice>
        )}
        {task.waiting_for && <Notice>It waits for {task.waiting_for}.</Notice>}
        {earlier?.error && <Notice tone="bad">{earlier.error.message}</Notice>}
        {!earlier && <TaskError task={task} />}
        <Tabs value={tab} onChange={choose} keepMounted={false} styles={{ panel: { paddingTop: 14 } }}>
          <Tabs.List>
            <Tabs.Tab value="result">Result</Tabs.Tab>
            <Tabs.Tab value="inputs">Inputs</Tabs.Tab>
            <Tabs.Tab value="attempts">Attempts</Tabs.Tab>
            {task.runs_commands && <Tabs.Tab value="logs">Logs</Tabs.Tab>}
            <Tabs.Tab value="sql">{task.kind === 'pipeline' ? 'SQL' : 'Definition'}</Tabs.Tab>
          </Tabs.List>
          <Tabs.Panel value="result">
            {isOutdated && <Quiet>From the earlier attempt {task.attempts.length}:</Quiet>}
            <Result task={task} work={work} />
          </Tabs.Panel>
          <Tabs.Panel value="inputs">
            <Stack gap="xs">
              {work.parameters && <TaskTexts label="Its own parameters" texts={work.parameters} />}
              <Inputs work={work} />
            </Stack>
          </Tabs.Panel>
          <Tabs.Panel value="attempts">
            <Attempts
              task={task}
              onShow={(number) => {
                show(number);
                choose('result');
              }}
            />
          </Tabs.Panel>
          <Tabs.Panel value="logs">{readsLogs ? <Logs run={run} task={task} /> : <NoRowRights />}</Tabs.Panel>
          <Tabs.Panel value="sql">
            <Source run={run} task={task} attempt={(earlier ?? task.attempts.at(-1))?.number} />
          </Tabs.Panel>
        </Tabs>
      </Stack>
    </Section>
  );
}
