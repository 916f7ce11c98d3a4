import { createContext, use } from 'react';
import type { Schemas } from './client';

export const IdentityContext = createContext<Schemas['Identity']>({ name: '', role: 'viewer', read_rows: false });

/** What to offer. It is the server that decides what is allowed. */
export function useRights() {
  const { role, read_rows } = use(IdentityContext);
  return { operates: role === 'operator' || role === 'admin', administers: role === 'admin', readsRows: read_rows };
}
