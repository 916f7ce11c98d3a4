import path from 'node:path';
import { type Place, STATE_FOLDER, TidegateError } from '@tidegate/core';
import { below, realPathOf, type Stores } from '@tidegate/storage';

const isWithin = (folder: string, file: string) => below(folder, file) !== undefined;

/** The only places that SQL may read files from. */
export class DataRoots {
  private constructor(
    /** Where relative paths start. */
    readonly first: string,
    readonly all: readonly string[],
    private readonly offLimits: readonly string[],
    readonly stores: Stores,
  ) {}

  static async resolve(
    roots: readonly [string, ...string[]],
    offLimits: readonly string[],
    stores: Stores,
  ): Promise<DataRoots> {
    const real = (paths: readonly string[]) => Promise.all(paths.map(realPathOf));
    return new DataRoots(await realPathOf(roots[0]), await real(roots), await real(offLimits), stores);
  }

  /** Whether a path is in the lake, or in the state folder of this project or another. */
  isOffLimits(realPath: string): boolean {
    return (
      this.offLimits.some((folder) => isWithin(folder, realPath)) || realPath.split(/[/\\]/).includes(STATE_FOLDER)
    );
  }

  /** Whether a path is in one of the roots. */
  contains(realPath: string): boolean {
    return this.all.some((root) => isWithin(root, realPath));
  }

  /** Follows links, and refuses a path that ends up anywhere but in a root. */
  async admit(file: string, at: Place | undefined): Promise<string> {
    const real = await realPathOf(file);
    const refuse = (reason: string) => new TidegateError('path_not_allowed', `${this.nameOf(file)} ${reason}`, { at });
    if (this.isOffLimits(real)) throw refuse("is in Tidegate's own storage. Read a table by its name.");
    if (this.contains(real)) return real;
    throw refuse(
      `leads outside the data roots (${this.all.join(', ')}). Move the files, or add their folder to TIDEGATE_DATA_ROOTS.`,
    );
  }

  /** A file's name in messages and checkpoints. It stays the same when the project folder moves. */
  nameOf(file: string): string {
    return below(this.first, file) ?? file.replaceAll(path.sep, '/');
  }
}
