import { Box, Button, Group, Stack, Text } from '@mantine/core';
import type { Flow, Run, Schemas, Task } from '../../api/client';
import { useRights } from '../../api/session';
import { CodeBlock, Quiet, Section, To } from '../../components/layout';
import { type Rows, RowsTable } from '../../components/rows.table';
import { Status } from '../../components/status';
import { Ago, At } from '../../components/time';
import { count, counted, listed, percent, shortName, threshold, words } from '../../format';
import { to } from '../../links';
import { NextSteps } from './next.steps';
import type { RepairWish } from './repair.dialog';
import { useTaskLogs } from './task.logs';

const MOST_SHOWN = 3;

export const hasFailed = ({ state }: Task) => state === 'FAILED' || state === 'TIMED_OUT';

const brokenRules = ({ expectations }: Flow) => expectations.filter(({ status }) => status === 'failed');

function extent({ scope, failed, passed, fail_above }: Schemas['RuleResult']): string {
  if (scope !== 'row') return scope === 'run' ? 'too few rows came' : 'on the batch as a whole';
  const limit = fail_above
    ? `, or ${percent((100 * failed) / (failed + passed))}, where ${threshold(fail_above)} is the limit`
    : '';
  return `on ${count(failed)} of ${counted(failed + passed, 'row')}${limit}`;
}

/** A phone has room for few columns, so the first is followed by those that the rules name. */
function culpritsFirst({ columns, rows }: Rows, rules: { condition: string }[]): Rows {
  const named = new Set(rules.flatMap(({ condition }) => condition.toLowerCase().match(/\w+/g) ?? []));
  const rank = ({ name }: { name: string }, at: number) => (at === 0 || named.has(name.toLowerCase()) ? 0 : 1);
  const order = [...columns.entries()].sort(([i, a], [j, b]) => rank(a, i) - rank(b, j));
  return { columns: order.map(([, column]) => column), rows: rows.map((row) => order.map(([at]) => row[at])) };
}

function LastOutput({ run, task }: { run: Run; task: Task }) {
  const number = task.attempts.at(-1)?.number;
  const text = useTaskLogs(run, task).data?.items.find(({ attempt }) => attempt === number)?.text;
  const tail = text?.trimEnd().split('\n').slice(-6).join('\n');
  return tail && <CodeBlock label={`The last output of ${task.key}`}>{tail}</CodeBlock>;
}

function BrokenFlow({ flow, onRepair }: { flow: Flow; onRepair: ((wish: RepairWish) => void) | undefined }) {
  const { readsRows } = useRights();
  const rules = brokenRules(flow);
  const rows = flow.offending_rows;
  const waive = rules.map(({ name }) => ({ dataset: flow.dataset, rule: name }));
  return (
    <Stack gap={8}>
      <Group justify="space-between" align="flex-start" wrap="nowrap" gap="xs">
        <Stack gap={6} miw={0}>
          {rules.map((rule) => (
            <div key={rule.name}>
              <Text size="sm">
                <b>{rule.name}</b> failed in {shortName(flow.dataset)}, {extent(rule)}
              </Text>
              <Text c="dimmed" component="code" fz={12} ff="monospace" lineClamp={2} title={rule.condition}>
                {rule.condition}
              </Text>
            </div>
          ))}
        </Stack>
        {onRepair && (
          <Button size="xs" variant="default" flex="none" onClick={() => onRepair({ waive })}>
            Waive…
          </Button>
        )}
      </Group>
      {rows && (
        <RowsTable
          label={`The offending rows of ${shortName(flow.dataset)}`}
          height="min(19vh, 190px)"
          stacks
          {...culpritsFirst(rows, rules)}
        />
      )}
      {!readsRows && <Quiet>Your token can't read the offending rows.</Quiet>}
    </Stack>
  );
}

function HeldBack({ tasks, job }: { tasks: Task[]; job: Schemas['JobGraph'] | undefined }) {
  const keys = tasks.map(({ key }) => key);
  const outputs = job?.tasks.filter(({ key }) => keys.includes(key)).flatMap((task) => task.outputs) ?? [];
  const oldestFirst = outputs.toSorted((a, b) => (a.updated_at ?? '9').localeCompare(b.updated_at ?? '9'));
  const some = (names: string[]) =>
    listed(names.length > 5 ? [...names.slice(0, 4), `${names.length - 4} more`] : names);
  return (
    <Box>
      <Group gap={8}>
        <Status state="UPSTREAM_FAILED" pill />
        <Text size="sm" fw={600}>
          {some(keys)}
        </Text>
      </Group>
      {oldestFirst.slice(0, MOST_SHOWN).map(({ name, is_table, updated_at }) => (
        <Text key={name} size="sm" mt={4}>
          {is_table && updated_at ? <To href={to.table(name)}>{shortName(name)}</To> : shortName(name)}{' '}
          {updated_at ? (
            <>
              was last published{' '}
              <b>
                <Ago time={updated_at} />
              </b>{' '}
              (<At time={updated_at} />
              ).
            </>
          ) : (
            'has never been published.'
          )}
        </Text>
      ))}
      {outputs.length > MOST_SHOWN && (
        <Quiet>{counted(outputs.length - MOST_SHOWN, 'other table')} are held back too.</Quiet>
      )}
    </Box>
  );
}

interface Props {
  run: Run;
  job: Schemas['JobGraph'] | undefined;
  /** The task whose failure comes first. */
  first: string | undefined;
  onRepair: ((wish: RepairWish) => void) | undefined;
}

/** What whoever was woken needs first: the cause, the rows, and what readers are missing. */
export function Failures({ run, job, first, onRepair }: Props) {
  const failed = run.tasks.filter(hasFailed).sort((a, b) => Number(b.key === first) - Number(a.key === first));
  const held = run.tasks.filter(({ state }) => state === 'UPSTREAM_FAILED');
  const [[main], { readsLogs }] = [failed, useRights()];
  if (!main) return null;
  const title = `${main.error?.code === 'validation_failed' ? 'Validation failed' : main.state === 'TIMED_OUT' ? 'Timed out' : 'Failed'} at ${main.key}`;
  return (
    <Section
      title={title}
      tone="bad"
      aside={failed.length > 1 && <Quiet>and at {counted(failed.length - 1, 'other task')}</Quiet>}
    >
      <div className="divided">
        {failed.slice(0, MOST_SHOWN).flatMap((task, index) => {
          const flows = task.flows.filter((flow) => brokenRules(flow).length > 0);
          const causes = flows.map((flow) => <BrokenFlow key={flow.dataset} flow={flow} onRepair={onRepair} />);
          const plain = (
            <Stack key={task.key} gap={8}>
              <Text size="sm">
                <b>{index > 0 ? task.key : words(task.error?.code ?? task.state)}:</b> {task.error?.message}{' '}
                {task.child_run_id && <To href={to.run(task.child_run_id)}>Open its run</To>}
                {task.items && <To href={to.run(run.id, task.key)}>Show its items</To>}
              </Text>
              {task.kind === 'command' && readsLogs && <LastOutput run={run} task={task} />}
            </Stack>
          );
          const [cause = plain, ...others] = causes;
          return [
            cause,
            index === 0 && held.length > 0 && <HeldBack key="held back" tasks={held} job={job} />,
            ...others,
          ];
        })}
        <NextSteps run={run} failed={failed} onRepair={onRepair} />
      </div>
    </Section>
  );
}
