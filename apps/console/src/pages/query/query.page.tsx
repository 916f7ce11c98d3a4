import { Button, Group, NativeSelect, Stack, Switch } from '@mantine/core';
import { Play, SquareTerminal } from 'lucide-react';
import { use, useMemo, useState } from 'react';
import { api } from '../../api/client';
import { IdentityContext, useRights } from '../../api/session';
import { Page, Quiet, Section } from '../../components/layout';
import { RowsTable } from '../../components/rows.table';
import { Empty, Loading, NoRowRights, Problem } from '../../components/states';
import { counted, shortName, sqlName } from '../../format';
import { useView } from '../../links';
import { SqlEditor } from './sql.editor';
import { UsedPasses } from './used.passes';

const LIMIT = 500;
const SYSTEM_TABLES = ['expectations', 'runs', 'rules', 'lineage', 'table_health', 'pipeline_events', 'audit'].map(
  (name) => `system.${name}`,
);

/** A link fills the editor and runs nothing, since anyone could have written it. */
export default function QueryPage() {
  const { get, set } = useView();
  const { readsRows, readsOnlyPassed } = useRights();
  const isPassed = readsOnlyPassed || get('passed') === 'true';
  // A session can end without a sign-out, so each user has a draft of their own.
  const draftKey = `query of ${use(IdentityContext).name}`;
  const [text, keepText] = useState(get('sql') ?? sessionStorage.getItem(draftKey) ?? '');
  const setText = (sql: string) => {
    keepText(sql);
    sessionStorage.setItem(draftKey, sql.slice(0, 100_000));
  };
  const tables = api.useQuery('get', '/api/v1/tables').data?.items;
  const views = api.useQuery('get', '/api/v1/views').data?.items;
  const schema = useMemo(() => {
    const own =
      tables?.map(({ name, columns }): [string, string[]] => [shortName(name), columns.map((column) => column.name)]) ??
      [];
    const others = [...(views ?? []).map(({ name }) => shortName(name)), ...SYSTEM_TABLES];
    return Object.fromEntries([...own, ...others.map((name): [string, string[]] => [name, []])]);
  }, [tables, views]);
  const query = api.useMutation('post', '/api/v1/query');
  const run = (sql: string) => {
    if (!sql.trim()) return;
    setText(sql);
    set({ sql: sql.length < 4000 ? sql : undefined }, true);
    query.mutate({ body: { sql, limit: LIMIT, passed: isPassed } });
  };
  const setPassed = (passed: boolean) => {
    set({ passed: passed ? 'true' : undefined }, true);
    // The rows that are shown must be those of the switch.
    if (query.variables) query.mutate({ body: { ...query.variables.body, passed } });
  };
  const choices = [
    { value: '', label: 'Start from a table…' },
    { group: 'Tables', items: tables?.map(({ name }) => shortName(name)) ?? [] },
    { group: 'Views', items: views?.map(({ name }) => shortName(name)) ?? [] },
    { group: 'System tables', items: SYSTEM_TABLES },
  ];
  const result = query.data;
  if (!readsRows)
    return (
      <Page title="Query">
        <NoRowRights />
      </Page>
    );
  return (
    <Page
      title="Query"
      about={`Spark SQL over each table's ${isPassed ? 'last passed' : 'newest'} version, and over Tidegate's own records. It can only read.`}
    >
      <Section>
        <Stack gap="sm">
          <SqlEditor text={text} schema={schema} onChange={setText} onRun={() => run(text)} />
          <Group justify="space-between" gap="xs">
            <Group gap="sm">
              <Button
                leftSection={<Play size={15} />}
                loading={query.isPending}
                disabled={!text.trim()}
                onClick={() => run(text)}
              >
                Run
              </Button>
              <Quiet>or Ctrl+Enter</Quiet>
              <Switch
                label="Only what has passed"
                description={readsOnlyPassed ? 'Your rights allow nothing else.' : undefined}
                checked={isPassed}
                disabled={readsOnlyPassed}
                onChange={({ target }) => setPassed(target.checked)}
              />
            </Group>
            <NativeSelect
              aria-label="Start from a table"
              maw={260}
              data={choices}
              value=""
              onChange={({ target }) => run(`SELECT * FROM ${sqlName(target.value)} LIMIT 100`)}
            />
          </Group>
        </Stack>
      </Section>
      <Problem error={query.error} />
      {!query.error && (
        <Section title={result && `${result.truncated ? 'The first ' : ''}${counted(result.rows.length, 'row')}`}>
          {result && <UsedPasses {...result} />}
          {result && <RowsTable label="The result" height="56vh" {...result} />}
          {query.isPending && <Loading />}
          {query.isIdle && (
            <Empty icon={SquareTerminal} title="Run a query to see its rows">
              Besides tables there are <code>quarantine(t)</code>, <code>t VERSION AS OF 3</code> and{' '}
              <code>system.expectations</code>.
            </Empty>
          )}
        </Section>
      )}
    </Page>
  );
}
