import { TidegateError } from '@tidegate/core';
import {
  BIGINT,
  type Column,
  convertedTo,
  type DataType,
  extraFieldTest,
  isFloating,
  isIntegral,
  lossTest,
  mapScalars,
  ntzAsTimestamp,
  sameType,
  type SqlDialect,
  STRING,
  type TypedSql,
  typeName,
  widenedType,
  withScalarsOf,
} from '@tidegate/sql';
import { matchColumns } from '../../columns/column.matcher.js';
import { requireOverlap } from '../../columns/file.groups.js';
import type { SourceFile } from '../../source.file.js';

// Which types Parquet files are read as. Both engines go by this.

/** Files that have the same columns, as an engine sees them. */
export interface TypedFiles {
  files: readonly SourceFile[];
  names: readonly string[];
  /** The type of the column at this position. It throws for one that no table can hold, and is undefined for one of only NULLs. */
  typeAt(position: number): DataType | undefined;
  /** Whether the column at this position has a number that would change as this type. */
  losesValues(position: number, as: DataType): Promise<boolean>;
}

/** The columns that the files have and `known` lacks, with types that hold the values of all the files. */
export async function newParquetColumns(groups: readonly TypedFiles[], known: readonly Column[]): Promise<Column[]> {
  const found: Column[] = [];
  for (const group of groups) {
    requireOverlap(group.files, group.names, [...known, ...found]);
    const matched = matchColumns(group.names, [...known, ...found]);
    for (const [position, name] of group.names.entries()) {
      const earlier = matched[position];
      if (!earlier) found.push({ name, type: group.typeAt(position) ?? STRING });
      else if (found.includes(earlier)) earlier.type = await typeThatHolds(earlier.type, group, position);
    }
  }
  return found;
}

/** As `Survey.neededTypes`. */
export async function neededParquetTypes(
  groups: readonly TypedFiles[],
  known: readonly Column[],
): Promise<Map<Column, DataType>> {
  const needed = new Map<Column, DataType>();
  for (const group of groups) {
    for (const [position, column] of matchColumns(group.names, known).entries()) {
      if (!column) continue;
      const type = await typeThatHolds(needed.get(column) ?? column.type, group, position);
      if (!sameType(type, column.type)) needed.set(column, type);
    }
  }
  return needed;
}

/**
 * The narrowest type that holds a known type's values and those of a column of some files. pandas writes whole numbers as
 * doubles once one is missing, so doubles that are all whole leave a column an integer. Where no type holds both, this
 * gives the known one, and reading the files then fails.
 */
async function typeThatHolds(known: DataType, group: TypedFiles, position: number): Promise<DataType> {
  const own = group.typeAt(position) ?? known;
  const withWholeNumbersAs = (whole: DataType | undefined) =>
    mapScalars(own, known, (type, earlier) => (isFloating(type) && isIntegral(earlier) ? (whole ?? earlier) : type));
  if (!sameType(own, withWholeNumbersAs(BIGINT))) {
    for (const whole of [undefined, BIGINT]) {
      const candidate = widenedType(known, withWholeNumbersAs(whole));
      if (candidate && !(await group.losesValues(position, candidate))) return candidate;
    }
  }
  return widenedType(known, own) ?? known;
}

/** How an engine reads one column of some files as the column of a source. All but `lossReason` are SQL. */
export interface ColumnReading {
  value: string;
  /** Tests whether `value` has changed a number. Undefined where it never could. */
  isLossy: string | undefined;
  /** What to say of a file for which `isLossy` is true. It follows "it", the file. */
  lossReason: string;
  /** Tests whether `value` has left out a field that isn't NULL. Undefined where it never could. */
  hasExtraField: string | undefined;
}

/** Reads a file's column as the `wanted` one. It throws where the two types show that values would be lost. */
export function readAs(own: TypedSql, wanted: Column, { path }: SourceFile, dialect: SqlDialect): ColumnReading {
  const { name, type } = wanted;
  const comparison = `its column "${name}" is ${typeName(own.type)}, and ${typeName(type)} is expected`;
  if (!mayFit(own.type, type)) {
    const message = `Can't read ${path}: ${comparison}. Mend the file, or change the schema and refresh in full.`;
    throw new TidegateError('unreadable_file', message);
  }
  return {
    value: convertedTo(own, type, dialect),
    isLossy: lossTest(own, type, dialect),
    lossReason: `has a number that would change: ${comparison}`,
    hasExtraField: extraFieldTest(own, type, dialect),
  };
}

/** Whether a type holds another's values, apart from the fields that it lacks and the numbers that `lossTest` finds. */
function mayFit(own: DataType, wanted: DataType): boolean {
  const plain = ntzAsTimestamp(wanted);
  const asWhole = mapScalars(own, plain, (type, other) => (isFloating(type) && isIntegral(other) ? other : type));
  const wider = widenedType(plain, asWhole);
  return wider !== undefined && sameType(plain, withScalarsOf(plain, wider));
}
