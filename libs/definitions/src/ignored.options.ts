import {
  findColumn,
  type DatabaseSource,
  type FilesSource,
  type Ignored,
  type Option,
  type Source,
} from '@tidegate/sql';
import { readFileSource } from './file-source.js';

/** Why an option has no effect, by its name. False or undefined where it has one, or says what is so anyway. */
type Reasons = Record<string, string | false | undefined>;

const ONE_BATCH = 'A batch takes all the files that are new.';
const ONLY_IN_STREAM = 'It is only for a STREAM.';

/** The options of a table function that are accepted and do nothing. Call it for a source that has been read without error. */
export function ignoredOptions(source: Source): Ignored[] {
  if (source.kind !== 'files' && source.kind !== 'postgres') return [];
  const reasons = source.kind === 'files' ? reasonsForFiles(source) : reasonsForPostgres(source);
  return Object.entries(reasons).flatMap(([name, reason]) => {
    const option = findColumn(source.options, name);
    if (!reason || !option || option.isImplied) return [];
    return { message: `The option ${name} has no effect here. ${reason}`, at: option.at };
  });
}

function reasonsForPostgres({ stream }: DatabaseSource): Reasons {
  return stream ? {} : { cursor: ONLY_IN_STREAM, lookback: ONLY_IN_STREAM };
}

function reasonsForFiles(call: FilesSource): Reasons {
  const { format, schema, evolution, inferColumnTypes } = readFileSource(call);
  const option = (name: string): Option | undefined => findColumn(call.options, name);
  const says = (name: string, value: boolean) => option(name)?.value.toLowerCase() === String(value);
  const losesTo = (winner: string) => option(winner) && `${winner} is given too, and counts. Remove one.`;
  const isFixed = schema !== undefined && evolution !== 'addNewColumns';
  const hasTypes =
    (isFixed && 'The schema gives every type.') || (format === 'parquet' && 'Parquet files have their types.');
  return {
    maxFilesPerTrigger: ONE_BATCH,
    maxBytesPerTrigger: ONE_BATCH,
    schemaLocation: "A stream's columns are stored with its table.",
    useNotifications: !says('useNotifications', false) && 'Files are found by listing the path.',
    multiLine:
      format !== 'parquet' ? says('multiLine', false) && 'A row can always span lines.' : 'Parquet has no lines.',
    mergeSchema: !says('mergeSchema', !isFixed) && 'Set schemaEvolutionMode instead.',
    inferSchema: !says('inferSchema', inferColumnTypes && !isFixed) && (hasTypes || 'Set inferColumnTypes instead.'),
    inferColumnTypes: hasTypes,
    schemaHints: isFixed && 'The schema gives every type.',
    on_change: !call.stream && ONLY_IN_STREAM,
    allowOverwrites: call.stream ? losesTo('on_change') : ONLY_IN_STREAM,
    delimiter: losesTo('sep'),
    charset: losesTo('encoding'),
  };
}

/** A schema's NOT NULL is read and not enforced, as in Spark. */
export function ignoredInSchema(source: Source): Ignored[] {
  if (source.kind !== 'files') return [];
  return source.options
    .filter(({ name, value }) => /^schema(?:hints)?$/i.test(name) && /\bNOT\s+NULL\b/i.test(value))
    .map(({ name, at }) => ({
      message: `NOT NULL has no effect in ${name}. Put it in the table's column list, or check it with EXPECT.`,
      at,
    }));
}
