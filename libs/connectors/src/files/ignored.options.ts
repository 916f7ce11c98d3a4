import { type FilesSource, findColumn, type Ignored } from '@tidegate/sql';
import { ignoredAmong, ONLY_IN_STREAM } from '../option.reader.js';
import { readFileSource } from './file.options.js';
import { formatOf } from './formats/format.registry.js';

const SCHEMA_GIVES_TYPES = 'The schema gives every type.';

/** The options of a valid call of `read_files` that are accepted and have no effect. */
export function ignoredFileOptions(call: FilesSource): Ignored[] {
  return [...ignoredAmong(call.options, reasonsToIgnore(call)), ...ignoredInSchema(call)];
}

/** Why each option would have no effect in this call. An option that only asks for what happens anyway has no reason. */
function reasonsToIgnore(call: FilesSource): Map<string, string> {
  const source = readFileSource(call);
  const { isText, title } = formatOf(source);
  const has = (name: string) => findColumn(call.options, name) !== undefined;
  const says = (name: string, value: boolean) => findColumn(call.options, name)?.value.toLowerCase() === String(value);
  const losesTo = (winner: string) => `${winner} is given too, and counts. Remove one.`;

  const hasFixedSchema = source.schema !== undefined && source.evolution !== 'addNewColumns';
  let whyNotInferred: string | undefined;
  if (hasFixedSchema) whyNotInferred = SCHEMA_GIVES_TYPES;
  else if (!isText) whyNotInferred = `${title} files have their types.`;

  const reasons = new Map<string, string>();
  if (source.maxFiles === undefined) reasons.set('maxFilesPerTrigger', 'Give a whole number above 0.');
  if (source.maxBytes === undefined) reasons.set('maxBytesPerTrigger', "Give a size, such as '10g'.");
  reasons.set('schemaLocation', "A stream's columns are stored with its table.");
  if (!says('useNotifications', false)) reasons.set('useNotifications', 'Files are found by listing the path.');
  if (!says('useIncrementalListing', false)) reasons.set('useIncrementalListing', 'The whole path is always listed.');
  if (!isText) reasons.set('multiLine', `${title} has no rows that span lines.`);
  else if (says('multiLine', false)) reasons.set('multiLine', 'A row can always span lines.');
  if (!says('mergeSchema', !hasFixedSchema)) reasons.set('mergeSchema', 'Set schemaEvolutionMode instead.');
  if (!says('inferSchema', source.inferColumnTypes && !hasFixedSchema)) {
    reasons.set('inferSchema', whyNotInferred ?? 'Set inferColumnTypes instead.');
  }
  if (whyNotInferred) reasons.set('inferColumnTypes', whyNotInferred);
  if (hasFixedSchema) reasons.set('schemaHints', SCHEMA_GIVES_TYPES);
  if (!call.stream) {
    reasons.set('on_change', ONLY_IN_STREAM);
    reasons.set('allowOverwrites', ONLY_IN_STREAM);
    reasons.set('skipChangeCommits', ONLY_IN_STREAM);
  } else if (has('on_change')) {
    reasons.set('allowOverwrites', losesTo('on_change'));
  }
  if (has('sep')) reasons.set('delimiter', losesTo('sep'));
  if (has('encoding')) reasons.set('charset', losesTo('encoding'));
  return reasons;
}

/** A schema's NOT NULL is read and not enforced, as in Spark. */
function ignoredInSchema({ options }: FilesSource): Ignored[] {
  return options
    .filter(({ name, value }) => /^schema(?:hints)?$/i.test(name) && /\bNOT\s+NULL\b/i.test(value))
    .map(({ name, at }) => ({
      message: `NOT NULL has no effect in ${name}. Put it in the table's column list, or check it with EXPECT.`,
      at,
    }));
}
