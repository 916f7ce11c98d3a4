import { duckdbCast, quoteText } from '@tidegate/sql';
import { byFile, pathList } from '../table.files.js';
import { type Format, rescuedValuesOf } from './format.js';

/** Each file is one row, with its bytes and what its listing says of it. */
export const binaryFormat: Format = {
  names: () => Promise.resolve([]),
  newColumns: () => Promise.resolve({ columns: [], isOdd: false }),
  neededTypes: () => Promise.resolve(new Map()),
  texts: () => [],
  trial: () => undefined,

  read(_session, { files, columns }) {
    if (files.length === 0) return [];
    const values = new Map([
      ['path', byFile(files.map(({ path }) => quoteText(path)))],
      ['modificationTime', byFile(files.map(({ listed }) => `epoch_ms(${Math.floor(listed.modifiedMs)})`))],
      ['length', 'size'],
      ['content', 'content'],
    ]);
    return [
      {
        files,
        from: `read_blob(${pathList(files.map(({ readPath }) => readPath))})`,
        values: columns.map(({ name, type }) => values.get(name) ?? duckdbCast('NULL', type)),
        rescuedValues: rescuedValuesOf([]),
      },
    ];
  },
};
