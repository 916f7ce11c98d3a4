import { constants } from 'node:fs';
import { copyFile, mkdir } from 'node:fs/promises';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { FILES_AT_ONCE } from '@tidegate/core';
import type { BatchEngine, CallOptions } from '@tidegate/engine';
import type { FileGroup, TableData } from '@tidegate/lake';
import { isS3 } from '@tidegate/storage';
import pMap from 'p-map';
import { asInput, queryOver } from './data.query.js';

/** A table that a program or a command is given, under the name that the project writes. */
export interface GivenTable {
  name: string;
  data: TableData;
}

/**
 * Makes the folder `$TIDEGATE_INPUT`, with a folder of Parquet files for each table. Each has at least one file, and every
 * file has just the table's columns.
 */
export async function writeInputFolder(
  engine: BatchEngine,
  folder: string,
  tables: readonly GivenTable[],
  options: CallOptions,
): Promise<void> {
  await mkdir(folder, { recursive: true });
  for (const { name, data } of tables) {
    await mkdir(path.join(folder, name), { recursive: true });
    const fileAt = (index: number) => path.join(folder, name, `part-${String(index).padStart(5, '0')}.parquet`);
    if (isAsStored(data)) {
      // A link would let the program write into the lake. A clone can't, and shares its blocks where the file system allows.
      const paths = data.groups.flatMap((group) => group.paths);
      await pMap(paths, (file, index) => copyFile(file, fileAt(index), constants.COPYFILE_FICLONE), {
        concurrency: FILES_AT_ONCE,
      });
    } else {
      const batch = { ...queryOver('SELECT * FROM t', { t: asInput(data) }), columns: data.columns, expectations: [] };
      await engine.runBatch({ ...batch, output: { data: fileAt(0) }, writesEmptyFile: true }, options);
    }
  }
}

/** Whether the table's files are on this machine, and have its rows and nothing else. Those of a stream also have traces. */
function isAsStored({ groups, columns, without, rows }: TableData): boolean {
  const isPlain = (group: FileGroup) =>
    !group.traced && !group.paths.some(isS3) && isDeepStrictEqual(group.columns, columns);
  return rows > 0 && without.length === 0 && groups.every(isPlain);
}
