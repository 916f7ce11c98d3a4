import { Group, Stack, Text, Title } from '@mantine/core';
import type { Flow } from '../../api/client';
import { Quiet, To } from '../../components/layout';
import { List } from '../../components/lists';
import { RowsTable } from '../../components/rows.table';
import { Notice } from '../../components/states';
import { Status } from '../../components/status';
import { count, counted, shortName, words } from '../../format';
import { to } from '../../links';

function Counts({ flow }: { flow: Flow }) {
  const { dataset, state, rows_in, rows_written, rows_dropped, rows_rescued, rows_erased } = flow;
  const { files_read, version, unchanged } = flow;
  if (state !== 'SUCCESS' && rows_in === 0) return null;
  if (version === null && rows_in === 0) return <Quiet>Nothing new</Quiet>;
  if (unchanged) return <Quiet>Unchanged</Quiet>;
  const dropped = `${count(rows_dropped)} dropped`;
  return (
    <Quiet>
      {counted(rows_in, 'row')} in{files_read > 0 && ` from ${counted(files_read, 'file')}`} · {count(rows_written)}{' '}
      written · {rows_dropped > 0 ? <To href={to.quarantine(dataset)}>{dropped}</To> : dropped}
      {rows_erased > 0 && ` · ${count(rows_erased)} more left out as erased`}
      {rows_rescued > 0 && ` · ${count(rows_rescued)} with rescued data`}
      {version !== null && ` · version ${version}`}
    </Quiet>
  );
}

export function FlowResult({ flow }: { flow: Flow }) {
  const { dataset, state, version, expectations, offending_rows, refresh, notes, waivers } = flow;
  const name = shortName(dataset);
  const worstFirst = expectations.toSorted((a, b) => Number(b.status === 'failed') - Number(a.status === 'failed'));
  return (
    <Stack gap={6}>
      <Group justify="space-between" gap="xs">
        <Title order={3}>{version === null ? name : <To href={to.table(dataset)}>{name}</To>}</Title>
        <Status state={state} />
      </Group>
      <Counts flow={flow} />
      {refresh && (
        <Quiet>
          Refresh: {refresh.technique}
          {refresh.rows_read > 0 && `, from ${counted(refresh.rows_read, 'row')}`}. {refresh.reason}
        </Quiet>
      )}
      {notes.map((note) => (
        <Quiet key={note}>{note}</Quiet>
      ))}
      {waivers.map(({ rule, by, reason, rows }, index) => (
        <Notice key={index} tone="warn">
          {by} waived {rule}, and its rows were {rows === 'accept' ? 'accepted' : 'quarantined'}: {reason}
        </Notice>
      ))}
      {expectations.length > 0 && (
        <List
          label={`The rules of ${name}`}
          items={worstFirst}
          columns={[
            {
              title: 'Rule',
              cell: (rule) => (
                <Text inherit truncate maw={180} title={rule.condition}>
                  {rule.name}
                </Text>
              ),
            },
            { title: 'Action', cell: ({ action }) => words(action) },
            { title: 'Passed', kind: 'number', cell: ({ passed }) => count(passed) },
            { title: 'Failed', kind: 'number', cell: ({ failed }) => count(failed) },
            {
              title: 'Result',
              cell: ({ status, dropped }) => (
                <Status state={status} label={status === 'violated' && dropped > 0 ? 'Dropped' : undefined} />
              ),
            },
          ]}
        />
      )}
      {offending_rows && (
        <RowsTable label={`A sample of the rows that failed ${name}`} height={320} {...offending_rows} />
      )}
    </Stack>
  );
}
