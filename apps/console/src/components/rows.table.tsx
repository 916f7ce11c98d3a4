import { Table, VisuallyHidden } from '@mantine/core';
import type { ReactNode } from 'react';

export interface Rows {
  columns: { name: string; type: string }[];
  rows: unknown[][];
}

const isNumber = (type: string) => /^(?:(?:tiny|small|big)?int|float|double|decimal.*)$/.test(type);

const MAX_SHOWN = 2000;

function Value({ value, column }: { value: unknown; column: string }) {
  if (column === '_failed_rules' && Array.isArray(value)) return value.join(', ');
  if (value === null || value === '') return <span className="null">{value === null ? 'NULL' : 'empty'}</span>;
  const text = (typeof value === 'string' ? value : JSON.stringify(value)).slice(0, MAX_SHOWN);
  return <span title={text.length > 40 ? text : undefined}>{text}</span>;
}

interface Props extends Rows {
  label: string;
  height?: number | string;
  /** For a few rows whose every column matters: on a phone, each becomes a block of labelled values. */
  stacks?: boolean;
  /** A first column, of controls. */
  lead?: { title: string; cell: (index: number) => ReactNode };
}

/** Rows of data. Whatever they hold is shown as text. */
export function RowsTable({ columns, rows, label, height = 420, stacks, lead }: Props) {
  return (
    <div className="scrolls framed" style={{ maxHeight: height }} tabIndex={0} role="group" aria-label={label}>
      <Table className={stacks ? 'data rows list' : 'data rows'} verticalSpacing={5}>
        <Table.Thead>
          <Table.Tr>
            {lead && (
              <Table.Th className="lead">
                <VisuallyHidden>{lead.title}</VisuallyHidden>
              </Table.Th>
            )}
            {columns.map(({ name, type }, index) => (
              <Table.Th key={index} title={type} data-number={isNumber(type) || undefined}>
                {name}
              </Table.Th>
            ))}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {rows.map((row, at) => (
            <Table.Tr key={at}>
              {lead && <Table.Td className="lead">{lead.cell(at)}</Table.Td>}
              {columns.map(({ name, type }, index) => (
                <Table.Td key={index} data-label={name} data-number={isNumber(type) || undefined}>
                  <Value column={name} value={row[index] ?? null} />
                </Table.Td>
              ))}
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
    </div>
  );
}
