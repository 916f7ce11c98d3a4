import { ActionIcon, Button, Group, NativeSelect, TextInput } from '@mantine/core';
import { Plus, X } from 'lucide-react';

export interface Fix {
  column: string;
  sql: string;
}

/** The `set` of a request. */
export const setOf = (fixes: readonly Fix[]) => Object.fromEntries(fixes.map(({ column, sql }) => [column, sql]));

interface Props {
  columns: string[];
  fixes: Fix[];
  onChange: (fixes: Fix[]) => void;
}

/** Fields that give some columns new values. */
export function ColumnFixes({ columns, fixes, onChange }: Props) {
  const free = columns.filter((name) => !fixes.some(({ column }) => column === name));
  return (
    <>
      {fixes.map(({ column, sql }, index) => (
        <Group key={index} gap="xs" align="flex-end" wrap="nowrap">
          <NativeSelect
            label="Set"
            w="38%"
            data={columns.filter((name) => name === column || free.includes(name))}
            value={column}
            onChange={({ target }) => onChange(fixes.with(index, { column: target.value, sql }))}
          />
          <TextInput
            label="To this SQL"
            flex={1}
            required
            withAsterisk={false}
            placeholder="Such as 'GBP' or abs(amount)"
            spellCheck={false}
            value={sql}
            onChange={({ target }) => onChange(fixes.with(index, { column, sql: target.value }))}
          />
          <ActionIcon
            variant="default"
            size="input-sm"
            aria-label={`Leave ${column} as it is`}
            onClick={() => onChange(fixes.toSpliced(index, 1))}
          >
            <X size={15} />
          </ActionIcon>
        </Group>
      ))}
      {free.slice(0, 1).map((column) => (
        <Group key="add">
          <Button
            variant="default"
            size="xs"
            leftSection={<Plus size={14} />}
            onClick={() => onChange([...fixes, { column, sql: '' }])}
          >
            Fix a column
          </Button>
        </Group>
      ))}
    </>
  );
}
