import { keepPreviousData, MutationCache, QueryCache, QueryClient } from '@tanstack/react-query';
import createFetchClient from 'openapi-fetch';
import createQueryHooks from 'openapi-react-query';
import type { components, paths } from './schema';

export type Schemas = components['schemas'];
export type Run = Schemas['Run'];
export type Task = Schemas['Task'];
export type Flow = Schemas['Flow'];

/** The header is what tells the server that a request comes from this page, and not from another site's. */
export const http = createFetchClient<paths>({ headers: { 'X-Tidegate-Console': '1' } });

// A proxy's error page, or an empty answer, has no problem details.
http.use({
  onResponse: ({ response }) =>
    response.ok || response.headers.get('content-type')?.includes('json')
      ? response
      : Response.json(
          { code: 'unreachable', detail: `The server answered ${response.status}. It may be restarting.` },
          { status: response.status },
        ),
});

export const api = createQueryHooks(http);

/** The body of an answer. It throws the problem of one that failed. */
export async function bodyOf<Body>(answer: Promise<{ data?: Body; error?: unknown }>): Promise<Body> {
  const { data, error } = await answer;
  if (data === undefined) throw Object.assign(new Error('The request failed'), error);
  return data;
}

export function problemOf(error: unknown): { code: string; detail: string } {
  if (typeof error === 'object' && error && 'detail' in error && 'code' in error)
    return { code: String(error.code), detail: String(error.detail) };
  return { code: 'unreachable', detail: "The server can't be reached. Check that it is running." };
}

export const SESSION = api.queryOptions('get', '/api/v1/session');

function noticeSignOut(error: unknown): void {
  if (problemOf(error).code === 'unauthorized') void queries.invalidateQueries({ queryKey: SESSION.queryKey });
}

export const queries: QueryClient = new QueryClient({
  queryCache: new QueryCache({ onError: noticeSignOut }),
  mutationCache: new MutationCache({ onError: noticeSignOut }),
  defaultOptions: {
    queries: { networkMode: 'always', retry: (tries, error) => tries < 1 && problemOf(error).code === 'unreachable' },
    mutations: { networkMode: 'always' },
  },
});

/** After a change, whatever is on show is read again. */
export const refresh = () => void queries.invalidateQueries({ predicate: ({ queryKey }) => queryKey[0] === 'get' });

/** For what changes by itself. */
export const LIVE = { refetchInterval: 5000 };

/** For a list, which stays on show while its next page loads. */
export const PAGED = { placeholderData: keepPreviousData };

export const named = (name: string) => ({ params: { path: { name } } });
