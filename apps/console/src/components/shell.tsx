import {
  ActionIcon,
  AppShell,
  Box,
  Burger,
  Group,
  Stack,
  Text,
  useComputedColorScheme,
  useMantineColorScheme,
} from '@mantine/core';
import { useMediaQuery } from '@mantine/hooks';
import {
  Bell,
  BookCheck,
  Gauge,
  LayoutDashboard,
  LogOut,
  Moon,
  PackageX,
  ScrollText,
  SquareTerminal,
  Sun,
  Table2,
} from 'lucide-react';
import { type ReactNode, use, useEffect, useState } from 'react';
import { Link, useLocation } from 'wouter';
import { api, problemOf } from '../api/client';
import { IdentityContext, useRights } from '../api/session';
import logo from '../logo.svg';
import { Notice } from './states';

export function Brand() {
  return (
    <Group gap={10} wrap="nowrap">
      <img src={logo} alt="" width={28} height={28} />
      <Text fw={650} size="lg" lts={-0.3}>
        Tidegate
      </Text>
    </Group>
  );
}

function Account({ setSigningOut }: { setSigningOut: (isSigningOut: boolean) => void }) {
  const { name, role } = use(IdentityContext);
  const [{ setColorScheme }, isDark] = [
    useMantineColorScheme({ keepTransitions: true }),
    useComputedColorScheme() === 'dark',
  ];
  const [, navigate] = useLocation();
  const signOut = api.useMutation('delete', '/api/v1/session', {
    // What was typed goes at once, whether or not the server answers.
    onMutate: () => {
      sessionStorage.clear();
      navigate('/', { replace: true });
    },
    // A reload leaves nothing of this user's in memory.
    onSuccess: () => location.reload(),
    onError: () => setSigningOut(false),
  });
  const startSignOut = () => {
    setSigningOut(true);
    signOut.mutate({});
  };
  return (
    <Stack gap="xs">
      {signOut.isError && <Notice tone="bad">You are still signed in. {problemOf(signOut.error).detail}</Notice>}
      <Group gap={4} wrap="nowrap" pl={10}>
        <Box flex={1} miw={0}>
          <Text size="sm" fw={550} truncate>
            {name}
          </Text>
          <Text size="xs" c="dimmed" tt="capitalize">
            {role}
          </Text>
        </Box>
        <ActionIcon
          variant="default"
          size="lg"
          aria-label={isDark ? 'Light colours' : 'Dark colours'}
          onClick={() => setColorScheme(isDark ? 'light' : 'dark')}
        >
          {isDark ? <Sun size={16} /> : <Moon size={16} />}
        </ActionIcon>
        <ActionIcon variant="default" size="lg" aria-label="Sign out" onClick={startSignOut}>
          <LogOut size={16} />
        </ActionIcon>
      </Group>
    </Stack>
  );
}

export function Shell({ children }: { children: ReactNode }) {
  const [[path], { operates, readsRows }, [isOpen, setOpen]] = [useLocation(), useRights(), useState(false)];
  // No page is shown during a sign-out, since its requests would race the end of the session.
  const [isSigningOut, setSigningOut] = useState(false);
  const isWide = useMediaQuery('(min-width: 62em)', true, { getInitialValueInEffect: false });
  useEffect(() => {
    scrollTo(0, 0);
  }, [path]);
  const links = [
    { href: '/', label: 'Overview', icon: LayoutDashboard, covers: /^\/(?:$|jobs|runs)/ },
    { href: '/quality', label: 'Quality', icon: Gauge },
    { href: '/rules', label: 'Rule catalog', icon: BookCheck, covers: /^\/(?:rules|new-rule)/ },
    { href: '/tables', label: 'Tables', icon: Table2 },
    { href: '/quarantine', label: 'Quarantine', icon: PackageX },
    ...(readsRows ? [{ href: '/query', label: 'Query', icon: SquareTerminal }] : []),
    { href: '/alerts', label: 'Alerts', icon: Bell },
    ...(operates ? [{ href: '/audit', label: 'Audit log', icon: ScrollText }] : []),
  ];
  return (
    <AppShell
      header={{ height: isWide ? 0 : 48 }}
      navbar={{ width: 216, breakpoint: 'md', collapsed: { mobile: !isOpen } }}
      padding={{ base: 12, sm: 'lg', lg: 28 }}
      transitionDuration={0}
    >
      <a className="skip" href="#content">
        Skip to the content
      </a>
      {!isWide && (
        <AppShell.Header px={12} display="flex" style={{ alignItems: 'center', justifyContent: 'space-between' }}>
          <Brand />
          <Burger size="sm" opened={isOpen} aria-label="Menu" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)} />
        </AppShell.Header>
      )}
      <AppShell.Navbar p="sm" inert={!isWide && !isOpen}>
        <Box px={6} pt={10} pb="lg" visibleFrom="md">
          <Brand />
        </Box>
        <Stack gap={2} flex={1}>
          {links.map(({ href, label, icon: Icon, covers }) => (
            <Link
              key={href}
              href={href}
              className="nav-link"
              aria-current={(covers?.test(path) ?? path.startsWith(href)) ? 'page' : undefined}
              onClick={() => setOpen(false)}
            >
              <Icon size={17} />
              {label}
            </Link>
          ))}
        </Stack>
        <Account setSigningOut={setSigningOut} />
      </AppShell.Navbar>
      <AppShell.Main id="content" tabIndex={-1}>
        <Box maw={1360} mx="auto">
          {isSigningOut ? <Text role="status">Signing out…</Text> : children}
        </Box>
      </AppShell.Main>
    </AppShell>
  );
}
