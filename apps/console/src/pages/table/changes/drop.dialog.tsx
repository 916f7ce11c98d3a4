import { Text } from '@mantine/core';
import { useLocation } from 'wouter';
import { bodyOf, http, type Schemas } from '../../../api/client';
import { DryRunDialog, type Sending } from '../../../components/dry-run.dialog';
import { Notice } from '../../../components/states';
import { counted, shortName } from '../../../format';
import type { ChangeProps } from './change.props';

export function DropDialog({ table: { name }, onClose }: ChangeProps) {
  const [, navigate] = useLocation();
  const send = ({ common: { dry_run, reason } }: Sending<Schemas['Drop']>) =>
    bodyOf(
      http.DELETE('/api/v1/tables/{name}', {
        params: { path: { name }, query: { dry_run: dry_run ? 'true' : undefined, reason } },
      }),
    );
  return (
    <DryRunDialog
      title={`Drop ${shortName(name)}`}
      request={{ name }}
      tryOut={send}
      act={send}
      verbFor={() => 'Drop it for good'}
      describe={({ rows, versions }) => (
        <Notice>
          It would remove {counted(rows, 'row')} and {counted(versions, 'version')}. Nothing has been changed yet.
        </Notice>
      )}
      onDone={() => navigate('/tables')}
      onClose={() => onClose()}
    >
      <Text size="sm">Only a table that nothing defines, reads or holds can be dropped.</Text>
    </DryRunDialog>
  );
}
