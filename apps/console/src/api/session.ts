import { createContext, use } from 'react';
import type { Schemas } from './client';

export const IdentityContext = createContext<Schemas['Identity']>({
  name: '',
  role: 'viewer',
  read_rows: false,
  tables: null,
  passed_only: false,
});

/** What to offer. It is the server that decides what is allowed. */
export function useRights() {
  const { role, read_rows, tables, passed_only } = use(IdentityContext);
  return {
    operates: role === 'operator' || role === 'admin',
    administers: role === 'admin',
    readsRows: read_rows,
    readsOnlyPassed: passed_only,
    /** A command's output can have the rows of any table. */
    readsLogs: read_rows && tables === null && !passed_only,
  };
}
