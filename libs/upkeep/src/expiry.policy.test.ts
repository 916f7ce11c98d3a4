import { liveFiles } from '@tidegate/lake';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { planExpiry, type StoredVersion } from './expiry.policy.js';

function history(kinds: string[]): StoredVersion[] {
  const versions: StoredVersion[] = [];
  for (const [version, kind] of kinds.entries()) {
    const base_version = kind === 'replace' ? version : (versions.at(-1)?.base_version ?? 0);
    const file = (name: string) => ({
      path: `${name}${version}`,
      rows: 1,
      bytes: 1,
      null_counts: {},
      rewritten: kind === 'compact',
    });
    const removed = kind === 'compact' ? liveFiles(versions.slice(base_version)).slice(0, 3) : [];
    versions.push({
      version,
      base_version,
      removed,
      committed_at: new Date(version),
      expired: false,
      operation: null,
      files: [file('data')],
      change_files: [],
      quarantine_files: [file('dropped')],
    });
  }
  return versions;
}

it('keeps exactly the files of kept versions, of lagging streams and of quarantines, and expires whatever loses one', () => {
  const numbers = fc.array(fc.nat(20), { maxLength: 3 });
  const kinds = fc.array(fc.constantFrom('append', 'append', 'append', 'compact', 'replace'), {
    minLength: 1,
    maxLength: 20,
  });
  const property = fc.property(kinds, fc.nat(22), numbers, numbers, (each, since, held, streamsAt) => {
    const versions = history(each);
    const pathsOf = ({ version, base_version }) =>
      liveFiles(versions.slice(base_version, version + 1)).map(({ path }) => path);
    const kept = versions.filter(
      ({ version }) => version >= Math.min(since, versions.length - 1) || held.includes(version),
    );
    const unread = versions.filter(
      ({ version, base_version, files }) =>
        !files[0]!.rewritten && streamsAt.some((at) => base_version <= at && at < version),
    );
    const needed = new Set([
      ...kept.flatMap(pathsOf),
      ...unread.map(({ version }) => `data${version}`),
      ...versions.map(({ version }) => `dropped${version}`),
    ]);

    const plan = planExpiry(versions, { since: new Date(since), versions: new Set(held), streamsAt });
    expect(plan.needed).toEqual(needed);
    expect(plan.expiring).toEqual(
      versions.filter((one) => pathsOf(one).some((path) => !needed.has(path))).map(({ version }) => version),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
