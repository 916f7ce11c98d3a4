import { stat } from 'node:fs/promises';
import { MAX_BINARY_FILE_MB } from '@tidegate/core';
import { BIGINT, BINARY, STRING, TIMESTAMP } from '@tidegate/sql';
import { refuseFormatOnSpark } from '../../../spark.refusal.js';
import type { FormatDefinition } from '../format.definition.js';

export const binaryDefinition: FormatDefinition<{ format: 'binaryFile' }> = {
  title: 'Binary',
  names: ['binaryFile'],
  extensions: [],
  ownOptions: [],
  ownColumns: {
    always: [
      { name: 'path', type: STRING },
      { name: 'modificationTime', type: TIMESTAMP },
      { name: 'length', type: BIGINT },
      { name: 'content', type: BINARY },
    ],
  },
  isText: false,
  hasEncoding: false,
  hasNumbersAsText: false,
  keepsBytes: true,
  requireSparkCanRead: refuseFormatOnSpark,

  async inspect({ path }) {
    if ((await stat(path)).size > MAX_BINARY_FILE_MB * 2 ** 20) {
      throw new Error(
        `it is over ${MAX_BINARY_FILE_MB} MB, which is the limit for one value. Move it away, or set pathGlobFilter.`,
      );
    }
    return { layout: { format: 'binaryFile' } };
  },
};
