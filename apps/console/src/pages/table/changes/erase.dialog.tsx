import { NativeSelect, Textarea } from '@mantine/core';
import { useState } from 'react';
import { bodyOf, http, type Schemas } from '../../../api/client';
import { DryRunDialog, type Sending } from '../../../components/dry-run.dialog';
import { Sentences } from '../../../components/lists';
import { Notice } from '../../../components/states';
import { count, counted, listed, shortName } from '../../../format';
import type { ChangeProps } from './change.props';
import { DownstreamEffects } from './downstream.effects';

type NewErasure = Schemas['NewErasure'];

function Plan({ rows, quarantined, values_not_found, downstream, upstream, same_source, out_of_reach }: NewErasure) {
  const spared = [...upstream, ...same_source].map(shortName);
  return (
    <>
      <Notice>
        It would erase {counted(rows, 'row')}
        {quarantined > 0 && `, and ${count(quarantined)} in quarantine`}, from every version. That can't be undone.
        Nothing has been changed yet.
      </Notice>
      {values_not_found > 0 && (
        <Notice tone="warn">
          No row has {count(values_not_found)} of those values now. Check that they are spelled as in the table.
        </Notice>
      )}
      {spared.length > 0 && (
        <Notice tone="warn">
          Nothing is erased from the tables upstream, or from those with the same source: {listed(spared)}.
        </Notice>
      )}
      <DownstreamEffects effects={downstream} />
      <Sentences title="Out of Tidegate's reach" items={out_of_reach} />
    </>
  );
}

export function EraseDialog({ table: { name, columns }, onClose }: ChangeProps) {
  const [column, setColumn] = useState('');
  const [text, setText] = useState('');
  const values = text
    .split('\n')
    .map((line) => line.trim())
    .filter(Boolean);
  const send = ({ common }: Sending<NewErasure>) =>
    bodyOf(
      http.POST('/api/v1/tables/{name}/erase', {
        params: { path: { name } },
        body: { column, values, ...common },
      }),
    );
  return (
    <DryRunDialog
      title={`Erase rows from ${shortName(name)}`}
      request={{ column, values }}
      tryOut={send}
      act={send}
      verbFor={(plan) => `Erase ${counted(plan.values, 'value')} for good`}
      lossesOf={({ losses }) => losses}
      describe={(plan) => <Plan {...plan} />}
      needsReason
      onDone={({ rows }) => onClose(`Erased ${counted(rows, 'row')}. The erasure is open until the last copy is gone.`)}
      onClose={() => onClose()}
    >
      <NativeSelect
        label="Column"
        required
        data={[{ value: '', label: 'Choose one' }, ...columns.map((each) => each.name)]}
        value={column}
        onChange={({ target }) => setColumn(target.value)}
      />
      <Textarea
        label="Values"
        description="One on each line. They are kept only as keyed hashes."
        required
        rows={3}
        autoComplete="off"
        spellCheck={false}
        value={text}
        onChange={({ target }) => setText(target.value)}
      />
    </DryRunDialog>
  );
}
