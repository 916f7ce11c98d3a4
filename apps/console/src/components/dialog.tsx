import { Button, Group, Modal, Stack, TextInput } from '@mantine/core';
import { type ReactNode, useEffect, useState } from 'react';
import { Problem } from './states';

interface Props {
  title: string;
  /** The button that acts. */
  verb: string;
  isReady?: boolean;
  /** The request that the button makes. */
  action: { isPending: boolean; error: unknown };
  onSubmit: () => void;
  onClose: () => void;
  /** Beside the buttons. */
  extra?: ReactNode;
  children: ReactNode;
}

/** Says what an action will do, before it is done. */
export function Dialog({ title, verb, isReady = true, action, onSubmit, onClose, extra, children }: Props) {
  const [opener] = useState(document.activeElement);
  useEffect(
    () => () => {
      if (opener instanceof HTMLElement) opener.focus();
    },
    [opener],
  );
  return (
    <Modal opened onClose={onClose} title={title} styles={{ title: { fontWeight: 620 } }}>
      <form
        onKeyDown={(event) => {
          // A key that is held down must not confirm a step that has only just been shown.
          if (event.key === 'Enter' && event.repeat) event.preventDefault();
        }}
        onSubmit={(event) => {
          event.preventDefault();
          if (isReady && !action.isPending) onSubmit();
        }}
      >
        <Stack gap="sm">
          {children}
          <Problem error={action.error} />
          <Group justify="flex-end" gap="xs" mt={4}>
            <Button variant="default" onClick={onClose}>
              Back
            </Button>
            {extra}
            <Button type="submit" loading={action.isPending} disabled={!isReady}>
              {verb}
            </Button>
          </Group>
        </Stack>
      </form>
    </Modal>
  );
}

export function Reason({
  value,
  onChange,
  required,
}: {
  value: string;
  onChange: (reason: string) => void;
  required?: boolean;
}) {
  return (
    <TextInput
      label="Reason"
      description={`${required ? 'Needed' : 'Optional'}. It goes on record with your name.`}
      required={required}
      value={value}
      onChange={({ target }) => onChange(target.value)}
    />
  );
}
