import { readdir, stat } from 'node:fs/promises';
import path from 'node:path';
import { TidegateError, unlessMissing } from '@tidegate/core';
import type { SourceRuntime } from '../connector.js';
import { groupAlike } from '../files/columns/file.groups.js';
import { isIgnoredName, type ListedFile } from '../files/file.lister.js';
import { openFiles } from '../files/file.opener.js';
import { type FileSource, readFileSource } from '../files/file.options.js';
import { type FileFormat, formatNamedBy } from '../files/formats/format.registry.js';
import type { CopiedRows, FilesData, SchemaChange } from '../source.data.js';
import type { ReadRequest, StoredCursor } from '../source.planner.js';
import type { CheckedProgram } from './program.source.js';

const OUTPUT_FORMATS: readonly FileFormat[] = ['parquet', 'csv', 'json'];

/** The column in which the readers put what doesn't fit. No row may have anything there. */
const MISFITS = '_tidegate_misfits';

type OutputRequest = ReadRequest<CheckedProgram, StoredCursor>;

const doesNotFit = (message: string, withoutValues?: string) =>
  new TidegateError('program_failed', message, { withoutValues });

/**
 * Reads the files that a program has written, with the readers of `read_files`, into one copy. It throws where they don't
 * fit the program's schema. Undefined where there is no schema, and no file has yet shown the columns.
 */
export async function readOutput(
  folder: string,
  request: OutputRequest,
  runtime: SourceRuntime,
): Promise<CopiedRows | undefined> {
  const { source: program, stream, storedColumns } = request;
  const listed = await listOutput(folder);
  if (listed.length === 0 && !stream) {
    throw doesNotFit('It wrote no file to $TIDEGATE_OUTPUT. To give no rows, write an empty file.');
  }

  let columns = program.columns ?? (request.keepsColumns ? storedColumns : []);
  const parts: FilesData[] = [];
  for (const { key: format, files } of groupAlike(listed, formatOfOutput)) {
    const source = sourceOfOutput(format, program);
    const { data, changes } = await openFiles({ source, listed: files, knownColumns: columns }, runtime);
    if (program.columns) refuseOtherColumns(changes, format);
    columns = data.columns;
    parts.push(data);
  }
  if (columns.length === 0) columns = storedColumns;
  if (columns.length === 0) return undefined;

  const path = await runtime.scratch.newPath();
  const none: FilesData = { kind: 'files', source: sourceOfOutput('parquet', program), files: [], columns };
  const { rows, rescuedExample } = await runtime.copyFiles(
    [none, ...parts].map((part) => ({ ...part, columns })),
    path,
  );
  if (rescuedExample === null) return { kind: 'copy', path, columns, rows };
  const problem = "It wrote values that don't fit its columns";
  throw doesNotFit(`${problem}, such as ${rescuedExample}. Mend the program, or its schema.`, `${problem}.`);
}

/** Markers such as `_SUCCESS`, and checksums, are passed over. To pass over rows would lose them, once the state moves on. */
async function listOutput(folder: string): Promise<ListedFile[]> {
  const names = (await unlessMissing(readdir(folder, { recursive: true }))) ?? [];
  const files: ListedFile[] = [];
  // By number, so that page-10 comes after page-9.
  for (const name of names.sort(new Intl.Collator('en', { numeric: true }).compare)) {
    const realPath = path.join(folder, name);
    const stats = await unlessMissing(stat(realPath));
    if (!stats?.isFile()) continue;
    if (name.split(path.sep).some(isIgnoredName)) {
      if (stats.size === 0 || name.endsWith('.crc')) continue;
      throw doesNotFit(`It wrote ${name}, whose name marks it as hidden or unfinished. Rename the file, or remove it.`);
    }
    files.push({ path: name, realPath, size: stats.size, modifiedMs: stats.mtimeMs });
  }
  return files;
}

function formatOfOutput({ path: name }: ListedFile): FileFormat {
  const format = formatNamedBy(name);
  if (format && OUTPUT_FORMATS.includes(format)) return format;
  throw doesNotFit(
    `It wrote ${name}, which is not named as Parquet, CSV or JSON. Give the file such an ending, or write it elsewhere.`,
  );
}

function sourceOfOutput(format: FileFormat, { columns, at }: CheckedProgram): FileSource {
  const source = readFileSource({
    kind: 'files',
    path: '.',
    options: [{ name: 'format', value: format, at }],
    stream: false,
    at,
  });
  const evolution = columns ? 'rescue' : 'addNewColumns';
  return { ...source, schema: columns, evolution, widensText: true, rescuedDataColumn: MISFITS, header: true };
}

/** JSON may leave out a key whose value is NULL. A Parquet or CSV file that lacks a column has a mistake in it. */
function refuseOtherColumns(changes: readonly SchemaChange[], format: FileFormat): void {
  for (const { column, change, file } of changes) {
    if (change === 'rescued')
      throw doesNotFit(`${file} has "${column}", which its schema lacks. Add it there, or leave it out.`);
    if (change === 'missing' && format !== 'json')
      throw doesNotFit(`${file} lacks the column "${column}" of its schema.`);
  }
}
