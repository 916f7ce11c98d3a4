import { Text } from '@mantine/core';
import { List } from '../../components/lists';

/** A task's parameters, or the values that it handed on. */
export function TaskTexts({ label, texts }: { label: string; texts: Record<string, string> }) {
  return (
    <div>
      <Text size="sm" fw={600}>
        {label}
      </Text>
      <List
        label={label}
        items={Object.entries(texts)}
        columns={[
          { title: 'Name', cell: ([name]) => <code>{name}</code> },
          { title: 'Value', kind: 'prose', cell: ([, value]) => <code>{value}</code> },
        ]}
      />
    </div>
  );
}
