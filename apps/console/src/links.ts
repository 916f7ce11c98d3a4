import { use } from 'react';
import { useSearchParams } from 'wouter';
import { useHistoryState } from 'wouter/use-browser-location';
import { IdentityContext } from './api/session';
import { shortName } from './format';

type Values = Record<string, string | null | undefined>;

export function withQuery(path: string, values: Values = {}): string {
  const query = String(
    new URLSearchParams(Object.entries(values).flatMap(([name, value]) => (value ? [[name, value]] : []))),
  );
  return query ? `${path}?${query}` : path;
}

const part = encodeURIComponent;

export const to = {
  job: (name: string) => `/jobs/${part(name)}`,
  run: (id: string, task?: string | null) => withQuery(`/runs/${part(id)}`, { task }),
  backfill: (id: string) => `/backfills/${part(id)}`,
  table: (name: string) => `/tables/${part(shortName(name))}`,
  quarantine: (table: string, rule?: string) => withQuery(`/quarantine/${part(shortName(table))}`, { rule }),
  quality: (table: string) => withQuery('/quality', { table }),
  rule: (name: string) => `/rules/${part(name)}`,
  query: (sql: string) => withQuery('/query', { sql }),
  evidence: (table: string, version?: number) =>
    withQuery(`/api/v1/tables/${part(table)}/evidence`, { format: 'html', version: version?.toString() }),
};

/** Kept with an entry of the browser's history, whose address may hold SQL that a user typed. */
interface Authorship {
  typedBy?: string;
}

/** Whether the Back button has led to a view that another user of this browser set up. */
export function useIsOthersView(): boolean {
  const typedBy = useHistoryState<Authorship | null>()?.typedBy;
  const { name } = use(IdentityContext);
  return typedBy !== undefined && typedBy !== name;
}

/** The view is in the URL, so a link shows what its sender saw. Any change but the page's own goes back to the first page. */
export function useView() {
  const [params, setParams] = useSearchParams();
  const state: Authorship = { typedBy: use(IdentityContext).name };
  const get = (name: string) => params.get(name) || undefined;
  const set = (values: Values, replace = false) =>
    setParams(
      (before) => {
        const next = new URLSearchParams(before);
        const changes: Values = { pages: undefined, ...values };
        for (const [name, value] of Object.entries(changes)) {
          if (value) next.set(name, value);
          else next.delete(name);
        }
        return next;
      },
      { replace, state },
    );
  const oneOf = <Choice extends string>(name: string, choices: readonly Choice[]) =>
    choices.find((choice) => choice === get(name));
  // The cursor of each page so far, so that there is a way back.
  const pages = get('pages')?.split('.') ?? [];
  return { get, set, oneOf, pages, cursor: pages.at(-1) };
}
