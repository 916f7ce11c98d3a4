import { Button, Menu } from '@mantine/core';
import { ChevronDown } from 'lucide-react';
import { useState } from 'react';
import type { Schemas } from '../../../api/client';
import { useRights } from '../../../api/session';
import { CorrectDialog } from './correct.dialog';
import { DropDialog } from './drop.dialog';
import { EraseDialog } from './erase.dialog';
import { RewindDialog } from './rewind.dialog';

interface Props {
  table: Schemas['TableDetail'];
  /** With a sentence on what was done. */
  onDone: (done: string) => void;
}

/** The changes to a table's past that this user may make. */
export function ChangeMenu({ table, onDone }: Props) {
  const { operates, administers, readsRows } = useRights();
  const [chosen, setChosen] = useState<string>();
  const changes = [
    { label: 'Correct rows…', isOffered: operates && readsRows, Dialog: CorrectDialog },
    { label: 'Rewind…', isOffered: operates && table.version > 0, Dialog: RewindDialog },
    { label: 'Erase rows…', isOffered: administers, Dialog: EraseDialog },
    { label: 'Drop the table…', isOffered: administers, Dialog: DropDialog },
  ].filter(({ isOffered }) => isOffered);
  const Dialog = changes.find(({ label }) => label === chosen)?.Dialog;
  const close = (done?: string) => {
    setChosen(undefined);
    if (done) onDone(done);
  };
  if (changes.length === 0) return null;
  return (
    <>
      <Menu position="bottom-end">
        <Menu.Target>
          <Button variant="default" rightSection={<ChevronDown size={15} />}>
            Change
          </Button>
        </Menu.Target>
        <Menu.Dropdown>
          {changes.map(({ label }) => (
            <Menu.Item key={label} onClick={() => setChosen(label)}>
              {label}
            </Menu.Item>
          ))}
        </Menu.Dropdown>
      </Menu>
      {Dialog && <Dialog table={table} onClose={close} />}
    </>
  );
}
