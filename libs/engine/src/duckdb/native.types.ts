import { messageOf, type Place, TidegateError } from '@tidegate/core';
import type { DataType, NativeTypes } from '@tidegate/sql';
import type { Session } from './duckdb.session.js';
import { sparkType } from './spark.type.js';

/**
 * Runs a translation, which can't wait, until it knows the type of each `duckdb.NAME(...)` in it. One call's type can
 * depend on another's, so that can take a few rounds.
 */
export async function withNativeTypes<T>(
  session: () => Promise<Session>,
  translate: (natives: NativeTypes) => T,
): Promise<T> {
  const known = new Map<string, DataType>();
  for (;;) {
    const asked = new Map<string, Place>();
    const result = translate((call, at) => {
      if (!known.has(call)) asked.set(call, at);
      return known.get(call);
    });
    const [first] = asked;
    if (!first) return result;
    const [call, at] = first;
    const refuse = (reason: string) => new TidegateError('invalid_sql', reason, { at });
    const answer = await (await session()).read(`${call} LIMIT 0`).catch((error: unknown) => {
      const text = /"exception_message":"((?:[^"\\]|\\[^n])*)/.exec(messageOf(error))?.[1];
      throw text ? refuse(`DuckDB refuses this call: ${text.replaceAll('\\"', '"')}`) : error;
    });
    known.set(
      call,
      sparkType(answer.columnType(0), (name) => refuse(`This call gives a ${name}, which is no type of Spark's.`)),
    );
  }
}
