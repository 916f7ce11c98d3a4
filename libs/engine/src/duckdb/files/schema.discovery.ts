import { TidegateError } from '@tidegate/core';
import { matchColumns, type SourceFile } from '@tidegate/sources';
import { type Column, findColumn } from '@tidegate/sql';
import type { Discovery, FilesData, SchemaChange } from '../../engine.js';
import type { Session } from '../duckdb.session.js';
import { FORMATS, profileFiles } from './files.reader.js';
import { folderColumns, folderValues } from './folder.values.js';

/** Declared and known columns keep their types. What becomes of the others is for `schemaEvolutionMode` to say. */
export async function discoverColumns(session: Session, data: FilesData): Promise<Discovery> {
  const { source, files } = data;
  const { schema = [], evolution, rescuedDataColumn } = source;
  const format = FORMATS[source.format];
  const withHints = (columns: readonly Column[]) =>
    columns.map(({ name, type }) => ({ name, type: matchColumns([name], source.schemaHints)[0]?.type ?? type }));
  const remembered = source.schema && evolution !== 'addNewColumns' ? [] : data.columns;
  const known = [...schema, ...withHints(remembered.filter(({ name }) => !findColumn(schema, name)))];
  const isFirst = known.length === 0;

  const grows = files.length > 0 && (isFirst || evolution === 'addNewColumns');
  const found = grows ? await format.newColumns(session, { ...data, columns: known }) : { columns: [], isOdd: false };
  const columns = [...known, ...withHints(found.columns)];
  if (grows && columns.length > 0) columns.push(...withHints(folderColumns(files, source, columns)));
  if (rescuedDataColumn && findColumn(columns, rescuedDataColumn)) {
    const message = `The files have a column "${rescuedDataColumn}". Set rescuedDataColumn to another name.`;
    throw new TidegateError('unreadable_file', message, { at: source.at });
  }
  if (columns.length > 0 && !source.schema)
    columns.push(...source.schemaHints.filter(({ name }) => !matchColumns([name], columns)[0]));
  if (found.isOdd) await profileFiles(session, { ...data, columns });

  const changes = new Map<string, SchemaChange>();
  const note = (column: string, change: SchemaChange['change'], { path }: SourceFile) => {
    if (!changes.has(`${change} ${column}`)) changes.set(`${change} ${column}`, { column, change, file: path });
  };
  const fate =
    evolution === 'addNewColumns' ? 'added' : evolution === 'none' || !rescuedDataColumn ? 'ignored' : 'rescued';
  const hasHistory = !isFirst || source.schemaHints.length > 0;
  for (const { files: alike, names } of hasHistory && files.length > 0 ? await format.names(session, data) : []) {
    const [file] = alike;
    if (!file) continue;
    const matched = matchColumns(names, isFirst ? columns : known);
    const fresh = names.filter((_, index) => !matched[index]);
    if (evolution === 'failOnNewColumns' && fresh[0] !== undefined) {
      const message = `${file.path} has the new column "${fresh[0]}", and schemaEvolutionMode is failOnNewColumns. Add it to schema, change the mode, or move the file away.`;
      throw new TidegateError('schema_changed', message);
    }
    for (const name of fresh) note(name, fate, file);
    for (const { name } of (isFirst ? source.schemaHints : known).filter(
      (each) => !matched.some((column) => column && findColumn([column], each.name)),
    )) {
      const lacking = alike.find((each) => !findColumn(folderValues(each, source), name));
      if (lacking) note(name, 'missing', lacking);
    }
  }
  return { columns, changes: [...changes.values()] };
}
