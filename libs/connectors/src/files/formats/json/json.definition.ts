import { notOnSpark } from '@tidegate/sql';
import { LOAD_ON_DUCKDB } from '../../../spark.refusal.js';
import type { FormatDefinition } from '../format.definition.js';

export interface JsonLayout {
  format: 'json';
  /** Whether the file is one array of objects, and not one object after another. */
  isArray: boolean;
}

export const jsonDefinition: FormatDefinition<JsonLayout> = {
  title: 'JSON',
  names: ['json'],
  extensions: ['json', 'jsonl', 'ndjson'],
  ownOptions: [],
  isText: true,
  hasEncoding: true,
  hasNumbersAsText: false,

  inspect({ head }) {
    const isArray = /^\s*\[/.test(head.toString());
    return Promise.resolve({ layout: { format: 'json', isArray } });
  },

  requireSparkCanRead({ schema, at }) {
    if (!schema) throw notOnSpark(at, 'JSON without a schema', `Give read_files one. Or: ${LOAD_ON_DUCKDB}`);
  },
};
