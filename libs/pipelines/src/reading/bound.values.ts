import { TidegateError } from '@tidegate/core';
import type { BatchEngine, CallOptions, Read } from '@tidegate/engine';
import { type Bound, type Column, isFloating, isRepeatable, typeName } from '@tidegate/sql';
import { queryAsInput, queryOver, withColumns } from './data.query.js';
import { comparesInOrder, MAX_BOUND_VALUES } from './file.skipper.js';

/**
 * As `BoundEvaluator`. A cast to the column's type keeps the order of values, so `n >= 2.5` may be sent as `n >= 2`: no row
 * that passes the first fails the second.
 */
export async function valuesOfBound(
  { engine, options }: { engine: BatchEngine; options: CallOptions & Pick<Read, 'parameters'> },
  { values }: Bound,
  { type }: Column,
): Promise<string[] | undefined> {
  if (!isRepeatable(values) || values.length > MAX_BOUND_VALUES) return undefined;
  try {
    const named = Object.fromEntries(values.map((value, index) => [`value${index}`, value]));
    const row = withColumns(queryAsInput(queryOver('SELECT 1 AS one', {})), named, options.parameters);
    const types = row.columns.slice(1).map((column) => column.type);
    // The query would compare these as doubles, in which values that differ can be equal.
    const isRounded = types.some((each) => isFloating(each) || (each.kind === 'string' && type.kind === 'decimal'));
    if (isRounded || !comparesInOrder(type, types)) return undefined;

    const items = Object.keys(named).map((name) => `string(try_cast(${name} AS ${typeName(type)}))`);
    const { rows } = await engine.query(queryOver(`SELECT ${items.join(', ')} FROM t`, { t: row }), 1, options);
    const texts = rows.flat().filter((cell) => typeof cell === 'string');
    return texts.length === values.length ? texts : undefined;
  } catch (error) {
    // A value that fails is for the query itself to report, at its place.
    if (error instanceof TidegateError) return undefined;
    throw error;
  }
}
