import { TidegateError } from '@tidegate/core';
import { type Column, findColumn, newFieldsOf, sameType, withScalarsOf } from '@tidegate/sql';
import type { Discovery, FilesData, SchemaChange } from '../../source.data.js';
import type { FileSource } from '../file.options.js';
import type { SourceFile } from '../source.file.js';
import { isDeclared } from '../values/plain.patterns.js';
import { columnFinder, matchColumns } from './column.matcher.js';
import type { Survey } from './file.survey.js';
import { folderColumns, folderValues } from './folder.values.js';
import { type Drift, findDrift, typeAfter } from './type.drift.js';

/** Keys that are data, such as ids, are new in every row. They are still rescued, but no more of them are noted. */
const MOST_NOTED_KEYS = 100;

/** Finds the columns of some files. Declared columns keep their types, known ones can widen, and `schemaEvolutionMode` rules the rest. */
export async function discoverColumns(survey: Survey, data: FilesData): Promise<Discovery> {
  const known = knownColumns(data);
  const drifts = known.length > 0 && data.files.length > 0 ? await findDrift(survey, { ...data, columns: known }) : [];
  const driftChanges = drifts.flatMap((drift) => changesOfDrift(drift, data.source));
  const grown = known.map((column) => {
    const drift = drifts.find((each) => each.column === column);
    return drift ? { name: column.name, type: typeAfter(data.source, drift) } : column;
  });
  const columns = await withNewColumns(survey, data, grown);
  // Changes are relative to the known columns or, for a first read, to the hints. With neither, nothing has changed.
  const expected = known.length > 0 ? known : data.source.schemaHints;
  if (expected.length === 0 || data.files.length === 0) return { columns, changes: [] };
  const accepted = known.length > 0 ? known : columns;
  const changes = findChanges(await survey.names(data), data.source, { expected, accepted });
  return { columns, changes: [...changes, ...driftChanges] };
}

/** A new field of a struct is treated as a new column is, except that a declared struct never gains it. */
function changesOfDrift(drift: Drift, source: FileSource): SchemaChange[] {
  const { column, needed, file } = drift;
  const newFields = newFieldsOf(column.type, needed).map((field) => `${column.name}.${field}`);
  if (newFields[0] && source.evolution === 'failOnNewColumns') throw newColumnRefused(file, newFields[0]);
  const isFixed = isDeclared(source, column) && source.evolution === 'addNewColumns';
  const change = treatmentOfNewColumns(isFixed ? { ...source, evolution: 'rescue' } : source);
  const changes = newFields.slice(0, MOST_NOTED_KEYS).map((field) => ({ column: field, change, file: file.path }));
  const hasWidened = !sameType(column.type, withScalarsOf(column.type, typeAfter(source, drift)));
  return hasWidened ? [...changes, { column: column.name, change: 'widened', file: file.path }] : changes;
}

/** The declared columns, and then those that earlier files had, unless the schema can't grow. */
function knownColumns({ source, columns: earlier }: FilesData): Column[] {
  const { schema } = source;
  if (!schema) return withHints(earlier, source);
  if (source.evolution !== 'addNewColumns') return [...schema];
  const undeclared = earlier.filter(({ name }) => !findColumn(schema, name));
  return [...schema, ...withHints(undeclared, source)];
}

function withHints(columns: readonly Column[], { schemaHints }: FileSource): Column[] {
  const hintFor = columnFinder(schemaHints);
  return columns.map(({ name, type }) => ({ name, type: hintFor(name)?.type ?? type }));
}

/** The known columns, and then any that the files, their folders and the hints add. */
async function withNewColumns(survey: Survey, data: FilesData, known: Column[]): Promise<Column[]> {
  const { source, files } = data;
  const { rescuedDataColumn } = source;
  const columns = [...known];
  const canGrow = known.length === 0 || source.evolution === 'addNewColumns';
  if (canGrow && files.length > 0) {
    const found = await survey.newColumns({ ...data, columns: known });
    columns.push(...withHints(found, source));
    if (columns.length > 0) columns.push(...withHints(folderColumns(files, source, columns), source));
  }
  if (rescuedDataColumn && findColumn(columns, rescuedDataColumn)) {
    const message = `The files have a column "${rescuedDataColumn}". Set rescuedDataColumn to another name.`;
    throw new TidegateError('unreadable_file', message, { at: source.at });
  }
  if (columns.length > 0 && !source.schema) {
    const columnFor = columnFinder(columns);
    columns.push(...source.schemaHints.filter(({ name }) => !columnFor(name)));
  }
  return columns;
}

/** The `expected` columns that some file lacks, and the names in the files that are not among the `accepted` columns. */
function findChanges(
  groups: Awaited<ReturnType<Survey['names']>>,
  source: FileSource,
  { expected, accepted }: { expected: readonly Column[]; accepted: readonly Column[] },
): SchemaChange[] {
  const changes = new Map<string, SchemaChange>();
  const note = (column: string, change: SchemaChange['change'], { path }: SourceFile) => {
    const key = `${change} ${column}`;
    if (!changes.has(key)) changes.set(key, { column, change, file: path });
  };
  const treatment = treatmentOfNewColumns(source);
  for (const { files, names } of groups) {
    const [file] = files;
    if (!file) continue;
    const matched = matchColumns(names, accepted);
    for (const name of names.filter((_, index) => !matched[index])) {
      if (source.evolution === 'failOnNewColumns') throw newColumnRefused(file, name);
      if (treatment === 'added' || changes.size < MOST_NOTED_KEYS) note(name, treatment, file);
    }
    const present = new Set(matched.map((column) => column?.name.toLowerCase()));
    for (const { name } of expected) {
      if (present.has(name.toLowerCase())) continue;
      const lacking = files.find((each) => !findColumn(folderValues(each, source), name));
      if (lacking) note(name, 'missing', lacking);
    }
  }
  return [...changes.values()];
}

function treatmentOfNewColumns({ evolution, rescuedDataColumn }: FileSource): SchemaChange['change'] {
  if (evolution === 'addNewColumns') return 'added';
  return evolution === 'none' || !rescuedDataColumn ? 'ignored' : 'rescued';
}

function newColumnRefused(file: SourceFile, column: string): TidegateError {
  const message = `${file.path} has the new column "${column}", and schemaEvolutionMode is failOnNewColumns. Add it to schema, change the mode, or move the file away.`;
  return new TidegateError('schema_changed', message);
}
