import { Inject, Injectable } from '@nestjs/common';
import { messageOf, type Settings, TidegateError } from '@tidegate/core';
import { SETTINGS } from '@tidegate/runtime';
import { parse } from 'yaml';
import { z } from 'zod';
import { grantOf, grantRequestSchema } from '../grant.schema.js';
import type { Grant, Identity } from '../identity.js';
import { combineGrants } from './group.policy.js';
import type { Person } from './person.js';

const EXAMPLE = '{ data-team: operator, analysts: { role: viewer, tables: [gold.*], passed_only: true } }';

/** A role alone stands for the grant that has only that role. */
const groupsSchema = z
  .record(
    z.string(),
    z.preprocess((grant) => (typeof grant === 'string' ? { role: grant } : grant), grantRequestSchema),
    'must give each group its rights',
  )
  .refine((groups) => Object.keys(groups).length > 0, 'names no group');

/** What the groups of TIDEGATE_OIDC_GROUPS may do. A mistake in that setting stops the start. */
@Injectable()
export class GroupGrants {
  private readonly grants: ReadonlyMap<string, Grant>;

  constructor(@Inject(SETTINGS) { oidc }: Settings) {
    this.grants = oidc ? readGroups(oidc.groups) : new Map();
  }

  /** Undefined for a person in none of the groups. It is asked at each request, so a new setting counts for those who are signed in. */
  identityOf({ name, groups }: Person): Identity | undefined {
    const grant = combineGrants(groups.flatMap((group) => this.grants.get(group) ?? []));
    return grant && { name, ...grant };
  }
}

function readGroups(text: string): Map<string, Grant> {
  const refuse = (problem: string) =>
    new TidegateError('invalid_setting', `TIDEGATE_OIDC_GROUPS ${problem}. Write it as in: ${EXAMPLE}`);
  let written: unknown;
  try {
    written = parse(text, { prettyErrors: false });
  } catch (error) {
    throw refuse(`is neither JSON nor YAML (${messageOf(error)})`);
  }
  const { data, error } = groupsSchema.safeParse(written);
  if (data) return new Map(Object.entries(data).map(([group, grant]) => [group, grantOf(grant)]));
  const problems = error.issues.map(({ path, message }) =>
    path.length > 0 ? `is wrong at ${path.join('.')}: ${message}` : message,
  );
  throw refuse(problems.join(', and '));
}
