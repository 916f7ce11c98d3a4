import { messageOf, TidegateError, type Place } from '@tidegate/core';
import { quoteText, typed, type Dialect } from '@tidegate/sql';
import type { Batch } from '../engine.js';
import type { Phrasebook } from '../judging/phrasebook.js';
import { askingTypes } from '../type.asker.js';
import type { Session } from './duckdb.session.js';
import { sparkTypeOf } from './spark.type.js';
import { NO_PARTITIONS, pathList, tableSql } from './table.files.js';

/** Runs a translation that knows the type of each `duckdb.NAME(...)` in it. */
export function withDialect<T>(session: () => Promise<Session>, translate: (dialect: Dialect) => T): Promise<T> {
  const ask = async (call: string, at: Place) => {
    const refuse = (reason: string) => new TidegateError('invalid_sql', reason, { at });
    const answer = await (await session()).read(`${call} LIMIT 0`).catch((error: unknown) => {
      const text = /"exception_message":"((?:[^"\\]|\\[^n])*)/.exec(messageOf(error))?.[1];
      throw text ? refuse(`DuckDB refuses this call: ${text.replaceAll('\\"', '"')}`) : error;
    });
    return sparkTypeOf(answer.columnType(0), (name) =>
      refuse(`This call gives a ${name}, which is no type of Spark's.`),
    );
  };
  return askingTypes({ engine: 'duckdb' }, ask, translate);
}

export function duckdbPhrases({ existing }: Batch, dialect: Dialect): Phrasebook {
  return {
    dialect,
    text: quoteText,
    nullOf: (type) => typed('NULL', type),
    present: (values) => `list_filter([${values.join(', ')}], lambda rule: rule IS NOT NULL)`,
    lambda: (parameter, body) => `lambda ${parameter}: ${body}`,
    transform: 'list_transform',
    join: 'array_to_string',
    unnest: 'unnest',
    place: 'row_number() OVER ()',
    micros: 'epoch_us',
    printf: 'printf',
    fingerprintsIn: (path) => `read_parquet(${pathList([path])}, ${NO_PARTITIONS})`,
    existing: existing && tableSql({ kind: 'table', quarantine: false, ...existing }),
  };
}
