import { createHash } from 'node:crypto';
import { counted, listed, shortName } from '@tidegate/core';
import type { FlowReport } from '@tidegate/pipelines';

const NAMED_COLUMNS = 10;

const CHANGE_DESCRIPTIONS = {
  added: 'is new, and was added',
  rescued: 'is not in the schema, so it was rescued',
  ignored: 'is not in the schema, so it was ignored',
  missing: 'is missing, so it is NULL',
  widened: 'has a wider type, so the column was widened',
};

export interface SchemaChangeNotice {
  /** Identifies the change. It stays the same while later files differ from the schema in the same way. */
  key: string;
  summary: string;
  message: string;
}

const hashOf = (parts: string[]) => createHash('sha256').update(JSON.stringify(parts.toSorted())).digest('hex');

/** What to say of a batch whose files' columns have changed, if it was committed or failed for that reason. */
export function schemaChangeNotice({
  dataset,
  version,
  schema_changes,
  error,
}: FlowReport): SchemaChangeNotice | undefined {
  const summary = `${shortName(dataset)}: the columns of its files have changed`;
  if (error?.code === 'schema_changed') return { key: hashOf([error.message]), summary, message: error.message };
  if (version === null || schema_changes.length === 0) return undefined;

  const named = schema_changes.slice(0, NAMED_COLUMNS);
  const sentences = named.map(({ column, change, file }) => `In ${file}, ${column} ${CHANGE_DESCRIPTIONS[change]}.`);
  const columns = named.map(({ column }) => column);
  if (schema_changes.length > named.length) columns.push(counted(schema_changes.length - named.length, 'other column'));
  return {
    key: hashOf(schema_changes.map(({ column, change }) => `${change} ${column}`)),
    summary: `${summary}: ${listed(columns)}`,
    message: `${sentences.join(' ')} The batch was committed.`,
  };
}
