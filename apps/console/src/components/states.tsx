import { Anchor, Box, Skeleton, Stack, Text } from '@mantine/core';
import { CircleAlert, CircleCheck, Inbox, Info, Lock, type LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import { problemOf } from '../api/client';
import type { Tone } from './status';

export function Notice({ tone = 'accent', children }: { tone?: Tone; children: ReactNode }) {
  const Icon = tone === 'good' ? CircleCheck : tone === 'bad' || tone === 'warn' ? CircleAlert : Info;
  return (
    <div className="notice" data-tone={tone} role={tone === 'bad' ? 'alert' : 'status'}>
      <Icon size={16} />
      <Text size="sm" miw={0}>
        {children}
      </Text>
    </div>
  );
}

export function Problem({ error }: { error: unknown }) {
  return error ? <Notice tone="bad">{problemOf(error).detail}</Notice> : null;
}

export function Loading() {
  return (
    <Stack gap="xs" role="status" aria-label="Loading">
      {['40%', '100%', '85%'].map((width) => (
        <Skeleton key={width} height={22} width={width} />
      ))}
    </Stack>
  );
}

export function Empty({
  title,
  icon: Icon = Inbox,
  children,
}: {
  title: string;
  icon?: LucideIcon;
  children?: ReactNode;
}) {
  return (
    <Box ta="center" py="xl" c="dimmed">
      <Icon size={26} strokeWidth={1.5} />
      <Text fw={600} size="sm" c="var(--mantine-color-text)">
        {title}
      </Text>
      <Text size="sm" maw={460} mx="auto">
        {children}
      </Text>
    </Box>
  );
}

export function NoRowRights() {
  return (
    <Empty icon={Lock} title="Your token can't read rows">
      Ask an admin for one that can.
    </Empty>
  );
}

interface Query<Data> {
  data: Data | undefined;
  error: unknown;
  refetch: () => unknown;
}

/** What was read stays on show when a later read fails, under a notice that it is old. */
export function Loaded<Data>({
  query: { data, error, refetch },
  children,
}: {
  query: Query<Data>;
  children: (data: Data) => ReactNode;
}) {
  if (data === undefined && !error) return <Loading />;
  return (
    <>
      {Boolean(error) && (
        <Box mb={data === undefined ? 0 : 'sm'}>
          <Notice tone="bad">
            {problemOf(error).detail} {data !== undefined && 'What you see may be out of date. '}
            <Anchor component="button" td="underline" onClick={() => void refetch()}>
              Try again
            </Anchor>
          </Notice>
        </Box>
      )}
      {data !== undefined && children(data)}
    </>
  );
}
