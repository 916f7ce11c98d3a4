import { Button, Divider, PasswordInput, Stack, Title } from '@mantine/core';
import { useState } from 'react';
import { api, http, queries, SESSION } from '../api/client';
import { Quiet } from '../components/layout';
import { Brand } from '../components/shell';
import { Problem } from '../components/states';

/** Signs in with the code in the address, if there is one, and gives what went wrong. No request carries what follows a #. */
export async function redeemLink(): Promise<unknown> {
  const code = /^#sign-in=(.+)/.exec(location.hash)?.[1];
  if (code === undefined) return undefined;
  history.replaceState(null, '', location.pathname + location.search);
  return http.POST('/api/v1/session', { body: { code } }).then(
    ({ error }) => error,
    (error: unknown) => error,
  );
}

interface Props {
  linkProblem: unknown;
  wasSignedIn: boolean;
  /** Whether the server has single sign-on. */
  hasProvider: boolean;
}

/** Where single sign-on starts. It comes back to this page, unless the address is too long to take along. */
function signOnLink(): string {
  const page = location.pathname + location.search;
  return `/api/v1/sso/start?${new URLSearchParams({ next: page.length <= 1000 ? page : location.pathname }).toString()}`;
}

export function SignInPage({ linkProblem, wasSignedIn, hasProvider }: Props) {
  const [token, setToken] = useState('');
  const signIn = api.useMutation('post', '/api/v1/session', {
    onSuccess: (session) => {
      queries.removeQueries({ predicate: ({ queryKey }) => queryKey[1] !== SESSION.queryKey[1] });
      queries.setQueryData(SESSION.queryKey, session);
    },
  });
  return (
    <form
      className="card"
      onSubmit={(event) => {
        event.preventDefault();
        signIn.mutate({ body: { token } });
      }}
    >
      <title>Sign in · Tidegate</title>
      <Stack p="sm">
        <Brand />
        <Title order={1}>Sign in</Title>
        {wasSignedIn && (
          <Quiet>You are signed out. That also happens when a token is revoked, or a sign-in's time is up.</Quiet>
        )}
        {hasProvider && (
          <>
            <Button component="a" href={signOnLink()}>
              Use your company's account
            </Button>
            <Divider label="or" />
          </>
        )}
        <PasswordInput
          label="Token"
          required
          withAsterisk={false}
          autoFocus={!hasProvider}
          autoComplete="current-password"
          value={token}
          onChange={({ target }) => setToken(target.value)}
          visibilityToggleButtonProps={{ 'aria-label': 'Show what is typed' }}
        />
        <Problem error={signIn.isIdle ? linkProblem : signIn.error} />
        <Button type="submit" variant={hasProvider ? 'default' : undefined} loading={signIn.isPending}>
          Sign in
        </Button>
        <Quiet>
          An admin makes you a token with <code>tidegate tokens create</code>.
        </Quiet>
      </Stack>
    </form>
  );
}
