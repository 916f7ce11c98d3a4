import { SegmentedControl, TextInput } from '@mantine/core';
import { useState } from 'react';
import { bodyOf, http, type Schemas } from '../../../api/client';
import { ColumnFixes, type Fix, setOf } from '../../../components/column.fixes';
import { DryRunDialog, type Sending } from '../../../components/dry-run.dialog';
import { Quiet } from '../../../components/layout';
import { RowsTable } from '../../../components/rows.table';
import { Notice } from '../../../components/states';
import { counted, shortName } from '../../../format';
import type { ChangeProps } from './change.props';
import { DownstreamEffects } from './downstream.effects';

type Correction = Schemas['Correction'];

function Plan({ selected, before, after, downstream }: Correction) {
  if (selected === 0) return <Notice tone="warn">There is no row that this would change.</Notice>;
  return (
    <>
      <Notice>
        It would {after ? 'change' : 'delete'} {counted(selected, 'row')}. Nothing has been changed yet.
      </Notice>
      <Quiet>Now</Quiet>
      <RowsTable label="The rows now" height={140} {...before} />
      {after && (
        <>
          <Quiet>Afterwards</Quiet>
          <RowsTable label="The rows afterwards" height={140} {...after} />
        </>
      )}
      <DownstreamEffects effects={downstream} />
    </>
  );
}

export function CorrectDialog({ table: { name, columns }, onClose }: ChangeProps) {
  const names = columns.map((column) => column.name);
  const [where, setWhere] = useState('');
  const [verb, setVerb] = useState('Change');
  const [fixes, setFixes] = useState<Fix[]>(names.slice(0, 1).map((column) => ({ column, sql: '' })));
  const request = verb === 'Delete' ? { where, delete: true } : { where, set: setOf(fixes) };
  const send = ({ seen, common, header }: Sending<Correction>) =>
    bodyOf(
      http.POST('/api/v1/tables/{name}/correct', {
        params: { path: { name }, header },
        body: { ...request, ...common, if_selected: seen?.selected },
      }),
    );
  return (
    <DryRunDialog
      title={`Correct rows of ${shortName(name)}`}
      request={request}
      tryOut={send}
      act={send}
      verbFor={({ selected }) => (selected > 0 ? `${verb} ${counted(selected, 'row')}` : undefined)}
      lossesOf={({ losses }) => losses}
      describe={(plan) => <Plan {...plan} />}
      needsReason
      onDone={({ selected, pipeline }) =>
        onClose(`Corrected ${counted(selected, 'row')}. Other pipelines see that after the next run of ${pipeline}.`)
      }
      onClose={() => onClose()}
    >
      <TextInput
        label="The rows where"
        placeholder="Such as id = 1042"
        required
        data-autofocus
        spellCheck={false}
        value={where}
        onChange={({ target }) => setWhere(target.value)}
      />
      <SegmentedControl aria-label="What to do" data={['Change', 'Delete']} value={verb} onChange={setVerb} />
      {verb === 'Change' && <ColumnFixes columns={names} fixes={fixes} onChange={setFixes} />}
    </DryRunDialog>
  );
}
