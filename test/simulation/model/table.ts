import type { Delivered, Row } from './row.js';

/** What a table holds at one version, and what it remembers of its input. It is replaced, and never changed. */
export interface Contents {
  rows: Row[];
  /** The open rows of its quarantine. */
  quarantine: Row[];
  /** The input rows that a stream has taken in, and that its source still has. */
  consumed: Row[];
  /** The files whose rows a loader has. */
  loaded: Delivered[];
  /** Those too that it loaded and then swapped for newer ones. */
  everLoaded: Delivered[];
  /** Whether a person has replayed or corrected rows since it was last built afresh. */
  hasEdits: boolean;
}

export const EMPTY: Contents = {
  rows: [],
  quarantine: [],
  consumed: [],
  loaded: [],
  everLoaded: [],
  hasEdits: false,
};

interface Version {
  number: number;
  contents: Contents;
  /** The files whose rows it took out because they were retracted or swapped, there or upstream. */
  withdrawn: Delivered[];
}

/** One table under one name. */
export class Table {
  /** The files that were retracted from it. A full refresh doesn't bring them back. */
  readonly retracted = new Set<Delivered>();
  /** The values of `k` that were erased from it. They stay out too. */
  readonly erased = new Set<number>();
  /** Oldest first. A compaction's version isn't among them, since it changes nothing. */
  readonly versions: Version[] = [];
  /** The ids of the rows that a passed read has shown. They were readable before anything could reject them. */
  readonly shownAsPassed = new Set<string>();
  /** Whether the product's table has been compared with `contents`. */
  isVerified = true;

  get contents(): Contents {
    return this.versions.at(-1)?.contents ?? EMPTY;
  }

  at(version: number): Contents {
    return this.versions.findLast(({ number }) => number <= version)?.contents ?? EMPTY;
  }

  /** Without a version, the product says that its newest one has these contents already. */
  commit(version: number | null, contents: Contents, withdrawn: Delivered[] = []): void {
    this.versions.push({ number: version ?? this.versions.at(-1)?.number ?? 0, contents, withdrawn });
    this.isVerified = false;
  }
}

/** The contents without the rows that `hasGone` picks, wherever they are kept. */
export function without(contents: Contents, hasGone: (row: Row) => boolean): Contents {
  const keep = (rows: Row[]) => rows.filter((row) => !hasGone(row));
  return {
    ...contents,
    rows: keep(contents.rows),
    quarantine: keep(contents.quarantine),
    consumed: keep(contents.consumed),
  };
}

export function withoutFiles(contents: Contents, files: readonly Delivered[]): Contents {
  const loaded = contents.loaded.filter((file) => !files.includes(file));
  return { ...without(contents, (row) => files.includes(row.file!)), loaded };
}
