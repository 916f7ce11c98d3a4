import type { Place } from '@tidegate/core';
import type { DataType, Dialect } from '@tidegate/sql';

/**
 * Runs a translation, which can't wait, until it knows the type of each call that only the engine can tell. One call's
 * type can depend on another's, so that can take a few rounds.
 */
export async function askingTypes<T>(
  dialect: Omit<Dialect, 'typeOf'>,
  ask: (probe: string, at: Place) => Promise<DataType>,
  translate: (dialect: Dialect) => T,
  known = new Map<string, DataType>(),
): Promise<T> {
  for (;;) {
    const asked = new Map<string, Place>();
    const typeOf = (probe: string, at: Place) => {
      if (!known.has(probe)) asked.set(probe, at);
      return known.get(probe);
    };
    try {
      const result = translate({ ...dialect, typeOf });
      if (asked.size === 0) return result;
    } catch (error) {
      // What is wrong may be just that a type is not known yet.
      if (asked.size === 0) throw error;
    }
    for (const [probe, at] of [...asked].slice(0, 1)) known.set(probe, await ask(probe, at));
  }
}
