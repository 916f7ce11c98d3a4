import {
  arrayOf,
  asDecimal,
  type Column,
  type DataType,
  decimal,
  DOUBLE,
  findColumn,
  findRepeated,
  isDatetime,
  isFloating,
  isIntegral,
  isNested,
  isNumeric,
  losesNothing,
  MAX_PRECISION,
  sameType,
} from './data-type.js';

// How a column's type grows when its source changes. A type only ever grows into one that holds all its earlier values.

/**
 * The narrowest type that holds the values of both, or undefined if there is none. Structs are matched by their fields' names,
 * and new fields go last. BIGINT and DOUBLE give DOUBLE, which holds only some BIGINTs: `lossTest` finds the others.
 */
export function widenedType(stored: DataType, incoming: DataType): DataType | undefined {
  if (sameType(stored, incoming) || incoming.kind === 'void') return stored;
  if (stored.kind === 'array' && incoming.kind === 'array') {
    const element = widenedType(stored.element, incoming.element);
    return element && arrayOf(element);
  }
  if (stored.kind === 'map' && incoming.kind === 'map') {
    const key = widenedType(stored.key, incoming.key);
    const value = widenedType(stored.value, incoming.value);
    return key && value && { kind: 'map', key, value };
  }
  if (stored.kind === 'struct' && incoming.kind === 'struct') return widenedStruct(stored.fields, incoming.fields);
  if (isDatetime(stored) && isDatetime(incoming)) return widenedTime(stored, incoming);
  return isNumeric(stored) && isNumeric(incoming) ? widenedNumber(stored, incoming) : undefined;
}

function widenedStruct(stored: readonly Column[], incoming: readonly Column[]): DataType | undefined {
  if (findRepeated(stored) ?? findRepeated(incoming)) return undefined;
  const fields: Column[] = [];
  for (const field of stored) {
    const type = widenedType(field.type, findColumn(incoming, field.name)?.type ?? field.type);
    if (!type) return undefined;
    fields.push({ name: field.name, type });
  }
  fields.push(...incoming.filter(({ name }) => !findColumn(stored, name)));
  return { kind: 'struct', fields };
}

/** A date becomes its midnight. A time without a zone is taken as UTC, which is how release 0.1 stored it. */
function widenedTime(stored: DataType, incoming: DataType): DataType | undefined {
  if (stored.kind === 'date') return incoming;
  return stored.kind === 'timestamp_ntz' && incoming.kind === 'timestamp' ? undefined : stored;
}

function widenedNumber(a: DataType, b: DataType): DataType | undefined {
  if (isIntegral(a) && isIntegral(b)) return losesNothing(a, b) ? b : a;
  if (isFloating(a) || isFloating(b)) return a.kind === 'decimal' || b.kind === 'decimal' ? undefined : DOUBLE;
  const decimals = [asDecimal(a), asDecimal(b)];
  const scale = Math.max(...decimals.map((each) => each.scale));
  const precision = scale + Math.max(...decimals.map((each) => each.precision - each.scale));
  return precision <= MAX_PRECISION ? decimal(precision, scale) : undefined;
}

/**
 * `shape`, with what `choose` gives for each scalar inside it. `choose` also gets the scalar at the same place in `other`.
 * Where `other` has none, the type stays.
 */
export function mapScalars(
  shape: DataType,
  other: DataType,
  choose: (own: DataType, other: DataType) => DataType,
): DataType {
  if (shape.kind === 'array' && other.kind === 'array')
    return arrayOf(mapScalars(shape.element, other.element, choose));
  if (shape.kind === 'map' && other.kind === 'map') {
    return {
      kind: 'map',
      key: mapScalars(shape.key, other.key, choose),
      value: mapScalars(shape.value, other.value, choose),
    };
  }
  if (shape.kind === 'struct' && other.kind === 'struct') {
    const fields = shape.fields.map((field) => {
      const counterpart = findColumn(other.fields, field.name);
      return counterpart ? { name: field.name, type: mapScalars(field.type, counterpart.type, choose) } : field;
    });
    return { kind: 'struct', fields };
  }
  return isNested(shape) || isNested(other) ? shape : choose(shape, other);
}

/** The fields of `shape`, with the scalar types that they have in `other`. */
export function withScalarsOf(shape: DataType, other: DataType): DataType {
  return mapScalars(shape, other, (_own, counterpart) => counterpart);
}

/** The fields that `later` has and `earlier` lacks, at any depth, as paths such as `address.zip`. */
export function newFieldsOf(earlier: DataType, later: DataType): string[] {
  if (earlier.kind === 'array' && later.kind === 'array') return newFieldsOf(earlier.element, later.element);
  if (earlier.kind === 'map' && later.kind === 'map') return newFieldsOf(earlier.value, later.value);
  if (earlier.kind !== 'struct' || later.kind !== 'struct') return [];
  return later.fields.flatMap(({ name, type }) => {
    const known = findColumn(earlier.fields, name);
    return known ? newFieldsOf(known.type, type).map((path) => `${name}.${path}`) : [name];
  });
}

/** A column whose type has changed. */
export interface Widening {
  name: string;
  from: DataType;
  to: DataType;
}

/** The columns that have another type in `later`, which has the columns of `earlier` in their order, and maybe more. */
export function wideningsBetween(earlier: readonly Column[], later: readonly Column[]): Widening[] {
  const widenings: Widening[] = [];
  for (const [index, { name, type: from }] of earlier.entries()) {
    const to = later[index]?.type;
    if (to && !sameType(from, to)) widenings.push({ name, from, to });
  }
  return widenings;
}
