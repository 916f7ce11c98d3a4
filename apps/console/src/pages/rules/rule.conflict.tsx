import { Button, Group, Stack } from '@mantine/core';
import type { Schemas } from '../../api/client';
import { CodeBlock } from '../../components/layout';
import { Notice } from '../../components/states';

interface Props {
  /** The version that was saved while the editor was open. */
  theirs: Schemas['Rule'];
  onTakeTheirs: () => void;
  onKeepEdits: () => void;
}

export function RuleConflict({ theirs, onTakeTheirs, onKeepEdits }: Props) {
  const fields = [
    `Constraint: ${theirs.constraint}`,
    `Tags: ${theirs.tags.join(', ') || 'none'}`,
    `Dimension: ${theirs.stated_dimension ?? 'judged from the constraint'}`,
    `Description: ${theirs.description ?? 'none'}`,
  ];
  return (
    <Stack gap="xs">
      <Notice tone="warn">
        {theirs.changed_by} has saved version {theirs.version} since you opened this rule
        {theirs.reason === null ? '.' : `: ${theirs.reason}`}
      </Notice>
      <CodeBlock label="Their version" wraps>
        {fields.join('\n')}
      </CodeBlock>
      <Group gap="xs">
        <Button size="xs" variant="default" onClick={onTakeTheirs}>
          Take their version
        </Button>
        <Button size="xs" variant="default" onClick={onKeepEdits}>
          Put my edits on top of it
        </Button>
      </Group>
    </Stack>
  );
}
