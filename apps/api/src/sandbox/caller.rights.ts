import type { Identity } from '@tidegate/access';
import type { Rights } from '@tidegate/sandbox';
import { mayReadAudit } from '../tables/query.policy.js';

/** What a caller's check, preview or diff may see and reach. An admin could reach any source by a deploy. */
export function rightsOf({ role, read_rows }: Identity): Rights {
  return { readsRows: read_rows, readsAudit: mayReadAudit(role), reachesAnySource: role === 'admin' };
}
