import { NativeSelect, Text } from '@mantine/core';
import { useState } from 'react';
import { api, bodyOf, http, type Schemas } from '../../../api/client';
import { DryRunDialog, type Sending } from '../../../components/dry-run.dialog';
import { Loaded, Notice } from '../../../components/states';
import { count, counted, dayAndTime, shortName, words } from '../../../format';
import type { ChangeProps } from './change.props';
import { DownstreamEffects } from './downstream.effects';

type Rewind = Schemas['Rewind'];

const VERSIONS_OFFERED = 200;

function Plan({ rows_before, rows, files_to_load, retracted, erased, downstream }: Rewind) {
  return (
    <>
      <Notice>
        It would go from {counted(rows_before, 'row')} to {count(rows)}.
        {files_to_load > 0 && ` Its next run would load ${counted(files_to_load, 'file')} again.`}
        {retracted.map(({ path }) => ` ${path} was retracted or has changed, and stays out.`)}
        {erased > 0 && ' Erased rows stay out.'} Nothing has been changed yet.
      </Notice>
      <DownstreamEffects effects={downstream} />
    </>
  );
}

function choiceOf({ version, committed_at, change, total_rows }: Schemas['TableVersion']) {
  const label = `${version} · ${dayAndTime(committed_at)} · ${words(change)} · ${counted(total_rows, 'row')}`;
  return { value: String(version), label };
}

export function RewindDialog({ table: { name, version: newest }, onClose }: ChangeProps) {
  const [version, setVersion] = useState(newest - 1);
  const versions = api.useQuery('get', '/api/v1/tables/{name}/versions', {
    params: { path: { name }, query: { limit: VERSIONS_OFFERED } },
  });
  const send = ({ seen, common }: Sending<Rewind>) =>
    bodyOf(
      http.POST('/api/v1/tables/{name}/rewind', {
        params: { path: { name } },
        body: { version, ...common, if_version: seen?.from_version },
      }),
    );
  return (
    <DryRunDialog
      title={`Rewind ${shortName(name)}`}
      request={{ version }}
      tryOut={send}
      act={send}
      verbFor={({ to_version }) => `Rewind to version ${to_version}`}
      lossesOf={({ losses }) => losses}
      describe={(plan) => <Plan {...plan} />}
      needsReason
      onDone={({ to_version, pipeline }) =>
        onClose(`Rewound to version ${to_version}. The next run of ${pipeline} goes on from there.`)
      }
      onClose={() => onClose()}
    >
      <Text size="sm">
        The table gets the rows of an earlier version, as a new one. Its next run takes the later input again, with the
        SQL that is deployed then.
      </Text>
      <Loaded query={versions}>
        {({ items }) => (
          <NativeSelect
            label="Back to version"
            data={items.filter((each) => each.version < newest).map(choiceOf)}
            value={String(version)}
            onChange={({ target }) => setVersion(Number(target.value))}
          />
        )}
      </Loaded>
    </DryRunDialog>
  );
}
