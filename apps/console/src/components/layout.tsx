import { Anchor, type AnchorProps, Box, Group, Stack, Text, Title } from '@mantine/core';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { Tone } from './status';

export function To({ href, children, ...style }: AnchorProps & { href: string; children: ReactNode }) {
  return (
    <Anchor component={Link} href={href} {...style}>
      {children}
    </Anchor>
  );
}

export function Quiet({ children }: { children: ReactNode }) {
  return (
    <Text size="sm" c="dimmed">
      {children}
    </Text>
  );
}

interface PageProps {
  title: string;
  /** The page above this one. */
  parent?: { href: string; label: string };
  badge?: ReactNode;
  about?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, parent, badge, about, actions, children }: PageProps) {
  return (
    <Stack gap="md">
      <title>{`${title} · Tidegate`}</title>
      <Box>
        <Group justify="space-between" gap="xs">
          <Group gap={10} miw={0}>
            {parent && (
              <Text size="lg" c="dimmed" component="span">
                <To href={parent.href}>{parent.label}</To> /
              </Text>
            )}
            <Title order={1} lts={-0.4}>
              {title}
            </Title>
            {badge}
          </Group>
          <Group gap="xs">{actions}</Group>
        </Group>
        {about && (
          <Text size="sm" c="dimmed" mt={6}>
            {about}
          </Text>
        )}
      </Box>
      {children}
    </Stack>
  );
}

export function Section({
  title,
  aside,
  tone,
  children,
}: {
  title?: string;
  aside?: ReactNode;
  tone?: Tone;
  children: ReactNode;
}) {
  return (
    <section className="card" aria-label={title} data-tone={tone}>
      {title && (
        <Group justify="space-between" gap="xs" mb="sm">
          <Title order={2}>{title}</Title>
          {aside}
        </Group>
      )}
      {children}
    </section>
  );
}

interface TileProps {
  label: string;
  value: ReactNode;
  note?: ReactNode;
  /** Makes it a filter. */
  choice?: { isChosen: boolean; toggle: () => void };
}

export function Tile({ label, value, note, choice }: TileProps) {
  const content = (
    <>
      <Text component="span" display="block" size="xs" c="dimmed" fw={550} truncate>
        {label}
      </Text>
      <Text component="span" display="block" fz={20} fw={620} lts={-0.3}>
        {value}
      </Text>
      <Text component="span" display="block" size="xs" c="dimmed">
        {note}
      </Text>
    </>
  );
  if (!choice) return <div className="card tile">{content}</div>;
  return (
    <button type="button" className="card tile" aria-pressed={choice.isChosen} onClick={choice.toggle}>
      {content}
    </button>
  );
}

export function CodeBlock({ label, wraps, children }: { label: string; wraps?: boolean; children: string }) {
  return (
    <pre className="framed scrolls" data-wraps={wraps} tabIndex={0} role="group" aria-label={label}>
      {children}
    </pre>
  );
}
