import { TidegateError } from '@tidegate/core';
import type { FilesSource } from '@tidegate/sql';
import type { Connector } from '../connector.js';
import { optionNotOnSpark } from '../spark.refusal.js';
import { openFiles } from './file.opener.js';
import { type FileSource, readFileSource } from './file.options.js';
import { FilePlanner } from './file.planner.js';
import { probeFiles } from './file.prober.js';
import { fileShape } from './file.shape.js';
import { formatOf } from './formats/format.registry.js';
import type { TableCursor } from './formats/table.format.js';
import { ignoredFileOptions } from './ignored.options.js';
import { listSource, markerOf } from './source.lister.js';
import { namesUtf8 } from './text.encoding.js';

/** `read_files` and `cloud_files`: files on a disk or on S3, in any of the formats under `formats/`. */
export const filesConnector: Connector<FilesSource, FileSource, TableCursor> = {
  readOptions: readFileSource,
  ignoredOptions: ignoredFileOptions,
  nameOf: (source) => source.path,
  describe: (source) => `the files in ${source.path}`,
  mayBeSame: (a, b, { mayShareFiles }) => mayShareFiles(a, b),
  declaredShape: (source) => fileShape(source),
  filesOf: (source) => source,
  probe: probeFiles,
  newPlanner: (batch, runtime) => new FilePlanner(batch, runtime),
  newInputMarker: (source, { roots }) => markerOf(source, roots),
  contentsMarker: markerOf,

  streamIdentity(source) {
    const { format, path, pathGlobFilter } = source;
    const identity = `${format} files in ${path}${formatOf(source).partOf?.(source) ?? ''}`;
    return pathGlobFilter ? `${identity} named ${pathGlobFilter}` : identity;
  },

  requireSparkCanRead(source) {
    if (source.encoding !== undefined && !namesUtf8(source.encoding)) throw optionNotOnSpark('encoding', source);
    if (source.widensText) throw optionNotOnSpark('schemaEvolutionMode', source);
    formatOf(source).requireSparkCanRead?.(source);
  },

  async readWhole(declared, runtime) {
    const { source, listing } = await listSource(declared, runtime.roots);
    const { data } = await openFiles({ source, listed: listing, knownColumns: [] }, runtime);
    if (data.columns.length > 0) return data;
    const message = `There are no rows in ${source.path} yet, so its columns are unknown. Deliver a file, or give read_files a schema.`;
    throw new TidegateError('no_input_files', message, { at: source.at });
  },
};
