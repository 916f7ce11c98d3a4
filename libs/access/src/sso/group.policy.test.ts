import { expect, it } from 'vitest';
import { grantOf } from '../grant.schema.js';
import { matchesTable } from '../table.pattern.js';
import { combineGrants } from './group.policy.js';
import { personOf } from './person.js';

it.each<[object[], object | undefined]>([
  [[], undefined],
  [
    [{ role: 'operator' }, { role: 'viewer', tables: ['a'] }],
    { role: 'operator', read_rows: true, tables: ['a'], passed_only: false },
  ],
  [
    [
      { role: 'viewer', tables: ['a'] },
      { role: 'viewer', tables: ['b'], passed_only: true },
    ],
    { role: 'viewer', read_rows: true, tables: ['a', 'b'], passed_only: true },
  ],
  [
    [
      { role: 'viewer', tables: ['a'] },
      { role: 'viewer', passed_only: true },
    ],
    { role: 'viewer', read_rows: true, tables: null, passed_only: true },
  ],
  [
    [{ role: 'viewer', tables: ['a'], passed_only: true }, { role: 'admin' }],
    { role: 'admin', read_rows: true, tables: null, passed_only: false },
  ],
  [[{ role: 'developer' }], { role: 'developer', read_rows: false, tables: null, passed_only: false }],
])('gives someone in the groups %j no row that none of them gives', (groups, expected) => {
  expect(combineGrants(groups.map((group: any) => grantOf(group)))).toEqual(expected);
});

it("names nobody as a token or by an address that isn't verified, and finds groups by a path", () => {
  const claims = {
    sub: '1',
    preferred_username: 'admin',
    email: 'a@example.com',
    email_verified: false,
    realm: { roles: 'one' },
  };
  expect(personOf(claims, 'realm.roles')).toEqual({ account: 'sso:admin', name: 'sso:admin', groups: ['one'] });
});

it.each([
  ['gold.*', 'main.gold.sales', true],
  ['gold.*', 'main.golden.sales', false],
  ['gold.*', 'other.gold.sales', false],
  ['gold_*', 'main.default.gold_sales', true],
  ['Sales', 'main.default.sales', true],
  ['sales', 'main.gold.sales', false],
  ['other.*.*', 'other.a.b', true],
  ['*', 'other.a.b', true],
])('has %s take in %s: %s', (pattern, table, expected) => {
  expect(matchesTable(pattern, table)).toBe(expected);
});
