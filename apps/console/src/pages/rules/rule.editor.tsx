import { Button, Group, NativeSelect, SimpleGrid, Stack, Text, Textarea, TextInput } from '@mantine/core';
import { FlaskConical } from 'lucide-react';
import { useState } from 'react';
import { useLocation } from 'wouter';
import { api, named, queries, refresh, type Schemas } from '../../api/client';
import { useRights } from '../../api/session';
import { Reason } from '../../components/dialog';
import { Quiet, Section } from '../../components/layout';
import { RowsTable } from '../../components/rows.table';
import { Notice, Problem } from '../../components/states';
import { Status } from '../../components/status';
import { count, counted, shortName, words } from '../../format';
import { to } from '../../links';
import { DIMENSIONS } from './dimensions';
import { RuleConflict } from './rule.conflict';
import { NOT_USED } from './rule.usage';

function TrialResult({ trial }: { trial: Schemas['RuleTrial'] }) {
  return (
    <div className="divided" role="status">
      {trial.tables.map(({ table, rows, failed, quarantined, quarantined_failed, sample, error }) => (
        <Stack key={table} gap={6}>
          <Group gap="xs">
            <Text size="sm" fw={600}>
              {shortName(table)}
            </Text>
            <Status
              state={error ? 'not_evaluated' : failed > 0 ? 'warning' : 'passed'}
              label={error ? undefined : `It would reject ${count(failed)} of ${counted(rows, 'row')}`}
            />
          </Group>
          {error && <Quiet>{error}</Quiet>}
          {quarantined > 0 && (
            <Quiet>
              Of its {counted(quarantined, 'quarantined row')}, {count(quarantined - quarantined_failed)} would pass
              this rule.
            </Quiet>
          )}
          {sample && <RowsTable label={`Rows of ${shortName(table)} that it would reject`} height={220} {...sample} />}
        </Stack>
      ))}
    </div>
  );
}

function Saved({ rule, isChanged }: { rule: Schemas['Rule']; isChanged: boolean }) {
  if (!isChanged) return <Notice tone="good">Nothing has changed.</Notice>;
  if (rule.used_by.length === 0) return <Notice tone="warn">Saved. {NOT_USED}, so it judges nothing.</Notice>;
  return (
    <Notice tone="good">Saved. It applies to {counted(rule.used_by.length, 'table')} from the next update on.</Notice>
  );
}

/** Without a `rule` it makes a new one. */
export function RuleEditor({ rule }: { rule?: Schemas['Rule'] }) {
  const [[, navigate], { administers, readsRows }] = [useLocation(), useRights()];
  // The version that the edits are made to. A newer one takes its place only when the user says so.
  const [base, setBase] = useState(rule);
  const saved = {
    name: base?.name ?? '',
    constraint: base?.constraint ?? '',
    tags: base?.tags.join(', ') ?? '',
    description: base?.description ?? '',
    dimension: base?.stated_dimension ?? '',
  };
  const [edits, setEdits] = useState<Partial<typeof saved>>({});
  const [reason, setReason] = useState('');
  const draft = { ...saved, ...edits };
  const { name, constraint } = draft;
  const tags = draft.tags
    .split(',')
    .map((tag) => tag.trim())
    .filter(Boolean);
  const trial = api.useMutation('post', '/api/v1/rules/try');
  const save = api.useMutation('put', '/api/v1/rules/{name}', {
    onSettled: refresh,
    onSuccess: async () => {
      if (!rule) {
        navigate(to.rule(name));
        return;
      }
      setBase(await queries.query(api.queryOptions('get', '/api/v1/rules/{name}', named(name))));
      setEdits({});
      setReason('');
    },
  });
  const isOutdated = rule && base && rule.version > base.version && !save.isPending;
  const startFromTheirs = (kept: typeof edits) => {
    setBase(rule);
    setEdits(kept);
    save.reset();
    trial.reset();
  };
  const isOwned = Boolean(rule?.project);
  const canSave = administers && !isOwned;
  const field = (key: keyof typeof saved) => ({
    value: draft[key],
    onChange: ({ target }: { target: { value: string } }) => {
      setEdits({ ...edits, [key]: target.value });
      save.reset();
      if (key === 'constraint' || key === 'tags') trial.reset();
    },
  });

  function submit() {
    const if_version = base?.version ?? 0;
    const body = {
      constraint,
      tags,
      description: draft.description.trim() || undefined,
      dimension: DIMENSIONS.find((each) => each === draft.dimension),
    };
    save.mutate({ params: { path: { name }, query: { if_version, reason: reason.trim() || undefined } }, body });
  }

  return (
    <Section title="Definition">
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (canSave) submit();
        }}
      >
        <Stack gap="sm">
          {isOwned && (
            <Notice>
              It belongs to the project {rule?.project}, so it is changed in that project's <code>tidegate.yml</code>.
              {readsRows && ' You can still try a change here.'}
            </Notice>
          )}
          {!rule && <TextInput label="Name" required {...field('name')} />}
          <Textarea
            label="Constraint"
            description="SQL that is true for a good row. NULL counts as bad."
            required={canSave}
            rows={3}
            resize="vertical"
            spellCheck={false}
            readOnly={!canSave && !readsRows}
            styles={{ input: { fontFamily: 'var(--mantine-font-family-monospace)', fontVariantLigatures: 'none' } }}
            {...field('constraint')}
          />
          <SimpleGrid cols={{ base: 1, xs: 2 }}>
            <TextInput label="Tags" placeholder="With commas between" readOnly={!canSave} {...field('tags')} />
            <NativeSelect
              label="Dimension"
              disabled={!canSave}
              data={[
                { value: '', label: 'Judge from the constraint' },
                ...DIMENSIONS.map((value) => ({ value, label: words(value) })),
              ]}
              {...field('dimension')}
            />
          </SimpleGrid>
          <TextInput label="Description" readOnly={!canSave} {...field('description')} />
          {canSave && <Reason value={reason} onChange={setReason} />}
          <Group gap="xs">
            {readsRows && (
              <Button
                variant="default"
                leftSection={<FlaskConical size={15} />}
                loading={trial.isPending}
                disabled={!constraint.trim()}
                onClick={() => trial.mutate({ body: { name: name || undefined, constraint, tags } })}
              >
                Try this rule
              </Button>
            )}
            {canSave && (
              <Button type="submit" loading={save.isPending}>
                Save
              </Button>
            )}
          </Group>
          <Problem error={save.error ?? trial.error} />
          {isOutdated && (
            <RuleConflict
              theirs={rule}
              onTakeTheirs={() => startFromTheirs({})}
              onKeepEdits={() => startFromTheirs(edits)}
            />
          )}
          {save.data && base && <Saved rule={base} isChanged={save.data.changed.length > 0} />}
          {trial.data && <TrialResult trial={trial.data} />}
        </Stack>
      </form>
    </Section>
  );
}
