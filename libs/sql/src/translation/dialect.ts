import type { Place } from '@tidegate/core';
import type { DataType } from '../data-type.js';
import type { Value } from './value.js';

/** The engine whose SQL a query is translated to. Names, types and origins are worked out alike for both. */
export interface Dialect {
  engine: EngineName;
  /**
   * The type of the one column of a query that calls a function of the engine's own. Undefined where the engine hasn't
   * been asked. It throws if there is no such call.
   */
  typeOf(probe: string, at: Place): DataType | undefined;
  /** Set where Spark is at hand, so that a type which is still unknown is one that no table can hold. */
  isAsked?: boolean;
  /** For Spark, whose Thrift server has no bound values. */
  parameters?: Readonly<Record<string, string>>;
}

export const ENGINES = ['duckdb', 'spark'] as const;
export type EngineName = (typeof ENGINES)[number];

/** For checks that are made without the engine. */
export const unasked = (engine: EngineName = 'duckdb'): Dialect => ({ engine, typeOf: () => undefined });
export const isSpark = ({ engine }: Dialect) => engine === 'spark';

/** Values that are brought to one type. Spark needs no casts for that, since the rules are its own. */
export const aligned = (dialect: Dialect, values: readonly Value[], cast: string[]) =>
  isSpark(dialect) ? values.map(({ sql }) => sql) : cast;
