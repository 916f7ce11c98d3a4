import type { World } from './world.js';

/** Writes the files as `in/0.FORMAT`, ..., and gives what `read_files` makes of them: types and rows, or the error. */
export async function readFiles(world: World, format: string, contents: (string | Buffer)[], options = '') {
  world.folder.write(Object.fromEntries(contents.map((content, index) => [`in/${index}.${format}`, content])));
  const sql = `SELECT * FROM read_files('in', format => '${format}'${options && `, ${options}`})`;
  const { columns, rows, code, detail } = (await world.api.request('POST', '/query', { sql })).body;
  if (code) return { code, detail };
  const types = columns.map(({ name, type }) => `${name} ${type}`);
  return { types: types.slice(0, -1).join(', '), rows };
}

export const rescued = (values, file = 'in/0.csv') => JSON.stringify({ ...values, _file_path: file });
