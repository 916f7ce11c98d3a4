import type { FormatDefinition } from '../format.definition.js';

export const parquetDefinition: FormatDefinition<{ format: 'parquet' }> = {
  title: 'Parquet',
  names: ['parquet'],
  extensions: ['parquet'],
  ownOptions: [],
  isText: false,
  hasEncoding: false,
  hasNumbersAsText: false,
  // A Parquet file describes itself to the engine.
  inspect: () => Promise.resolve({ layout: { format: 'parquet' } }),
};
