import { Stack, Text } from '@mantine/core';
import { CodeBlock } from '../../components/layout';
import { counted } from '../../format';

/** The open rows that an action is for, as they were when its dialog opened. */
export interface Selection {
  rows: number;
  filter: { where?: string; rule?: string };
  /** Whether the filter lists rows that were ticked. */
  isTicked: boolean;
}

export function tickedSelection(ids: readonly string[]): Selection {
  return { rows: ids.length, filter: { where: `_row_id IN ('${ids.join("', '")}')` }, isTicked: true };
}

/** Shows the filter that a dialog will send. */
export function SelectionSummary({ selection: { rows, filter, isTicked } }: { selection: Selection }) {
  if (isTicked)
    return (
      <Text size="sm" fw={600}>
        The {counted(rows, 'row')} that you ticked.
      </Text>
    );
  return (
    <Stack gap={4}>
      <Text size="sm" fw={600}>
        All open rows{filter.rule !== undefined && ` that broke ${filter.rule}`}
        {filter.where === undefined ? '.' : ' where:'}
      </Text>
      {filter.where !== undefined && (
        <CodeBlock label="The filter" wraps>
          {filter.where}
        </CodeBlock>
      )}
    </Stack>
  );
}
