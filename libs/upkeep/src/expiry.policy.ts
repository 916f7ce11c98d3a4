import type { TableVersion } from '@tidegate/lake';

export type StoredVersion = Pick<
  TableVersion,
  | 'version'
  | 'base_version'
  | 'committed_at'
  | 'expired'
  | 'files'
  | 'change_files'
  | 'quarantine_files'
  | 'removed'
  | 'operation'
>;

export interface Wanted {
  /** Each version that was the newest at this moment, or later, is kept. */
  since: Date;
  /** And these. */
  versions: ReadonlySet<number>;
  /** The versions from which a stream may go on. It reads the files as they were added, and not a compaction's. */
  streamsAt: readonly number[];
}

export interface Expiry {
  needed: Set<string>;
  unneeded: Set<string>;
  /** The versions that lose a file by that. */
  expiring: number[];
}

/** Sorts the files of all a table's versions, which are in order from 0. Quarantines are evidence, and always needed. */
export function planExpiry(versions: readonly StoredVersion[], { since, streamsAt, ...wanted }: Wanted): Expiry {
  const plan: Expiry = { needed: new Set(), unneeded: new Set(), expiring: [] };
  const removedIn = new Map(
    versions.flatMap(({ version, removed }) => removed.map(({ path }) => [path, version] as const)),
  );
  const [lastOfLine, lostUntil] = [
    new Map(versions.map((each) => [each.base_version, each.version])),
    new Map<number, number>(),
  ];

  let nextKept = Infinity;
  for (const {
    version,
    base_version,
    committed_at,
    expired,
    files,
    change_files,
    quarantine_files,
    operation,
  } of versions.toReversed()) {
    const successor = versions[version + 1];
    // Its own time counts too, since a clock that was set back gives its successor an earlier one.
    const isRecent = !successor || successor.committed_at > since || committed_at > since;
    if (!expired && (isRecent || wanted.versions.has(version))) nextKept = version;
    const isUnread = streamsAt.some((at) => base_version <= at && at < version);
    for (const file of [...files, ...change_files]) {
      const goneIn = removedIn.get(file.path) ?? (lastOfLine.get(base_version) ?? version) + 1;
      if (nextKept < goneIn || (isUnread && !file.rewritten)) plan.needed.add(file.path);
      else {
        plan.unneeded.add(file.path);
        lostUntil.set(version, Math.max(lostUntil.get(version) ?? 0, goneIn));
      }
    }
    for (const { path } of quarantine_files) plan.needed.add(path);
    if (operation?.closed_path) plan.needed.add(operation.closed_path);
  }

  let until = 0;
  for (const { version, expired } of versions) {
    until = Math.max(until, lostUntil.get(version) ?? 0);
    if (version < until && !expired) plan.expiring.push(version);
  }
  return plan;
}
