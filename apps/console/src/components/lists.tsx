import { Button, Group, Table, Text, TextInput, VisuallyHidden } from '@mantine/core';
import { useDebouncedCallback } from '@mantine/hooks';
import { ChevronLeft, ChevronRight, Search } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { useView } from '../links';

export interface Column<Item> {
  title: string;
  cell: (item: Item) => ReactNode;
  kind?: 'number' | 'prose' | 'actions';
}

export function List<Item>({
  label,
  items,
  columns,
}: {
  label: string;
  items: readonly Item[];
  columns: readonly (Column<Item> | false)[];
}) {
  const shown = columns.filter((column) => column !== false);
  const marks = ({ kind }: Column<Item>) => ({
    'data-number': kind === 'number' || kind === 'actions' || undefined,
    'data-wraps': kind === 'prose' || undefined,
  });
  return (
    <div className="scrolls" tabIndex={0} role="group" aria-label={label}>
      <Table className="data list">
        <Table.Thead>
          <Table.Tr>
            {shown.map((column) => (
              <Table.Th key={column.title} {...marks(column)}>
                {column.kind === 'actions' ? <VisuallyHidden>{column.title}</VisuallyHidden> : column.title}
              </Table.Th>
            ))}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {items.map((item, index) => (
            <Table.Tr key={index}>
              {shown.map((column) => (
                <Table.Td
                  key={column.title}
                  {...marks(column)}
                  data-label={column.kind === 'actions' ? undefined : column.title}
                >
                  {column.cell(item)}
                </Table.Td>
              ))}
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
    </div>
  );
}

/** `next` is the server's cursor, and null on the last page. */
export function Pager({ next }: { next: string | null }) {
  const { pages, set } = useView();
  if (next === null && pages.length === 0) return null;
  return (
    <Group justify="flex-end" gap="xs" mt="sm">
      <Text size="xs" c="dimmed">
        Page {pages.length + 1}
      </Text>
      <Button
        variant="default"
        size="xs"
        leftSection={<ChevronLeft size={14} />}
        disabled={pages.length === 0}
        onClick={() => set({ pages: pages.slice(0, -1).join('.') })}
      >
        Previous
      </Button>
      <Button
        variant="default"
        size="xs"
        rightSection={<ChevronRight size={14} />}
        disabled={next === null || next === pages.at(-1)}
        onClick={() => set({ pages: [...pages, next].join('.') })}
      >
        Next
      </Button>
    </Group>
  );
}

export function SearchBox({ label }: { label: string }) {
  const { get, set } = useView();
  const [typed, setTyped] = useState<string>();
  const search = useDebouncedCallback((text: string) => {
    set({ search: text }, true);
    setTyped(undefined);
  }, 200);
  return (
    <TextInput
      type="search"
      size="xs"
      w={220}
      aria-label={label}
      placeholder={label}
      leftSection={<Search size={14} />}
      value={typed ?? get('search') ?? ''}
      onChange={({ target }) => {
        setTyped(target.value);
        search(target.value);
      }}
    />
  );
}

/** A few sentences under a heading. It shows nothing where there are none. */
export function Sentences({ title, items }: { title: string; items: readonly string[] }) {
  if (items.length === 0) return null;
  return (
    <div className="sentences">
      <strong>{title}</strong>
      <ul>
        {items.map((item) => (
          <li key={item}>{item}</li>
        ))}
      </ul>
    </div>
  );
}
