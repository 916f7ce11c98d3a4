import { required } from '@tidegate/core';
import { hasTraces, type Input, translateBound } from '@tidegate/definitions';
import { type Relation, type SqlDialect, translateRule } from '@tidegate/sql';
import { type Batch, dataOf, type Read, shapeOf, traceModeOf } from '../engine.js';
import type { DuckDbSession } from './duckdb.session.js';
import { withDialect } from './duckdb.translation.js';
import { filesSql } from './files/files.reader.js';
import { recordsSql } from './records.reader.js';
import { tableSql } from './table.files.js';

interface Translation {
  relation: Relation;
  /** The SQL that reads each input. */
  inputSql: Map<Input, string>;
  dialect: SqlDialect;
}

/** Translates a query to DuckDB's SQL, with the SQL that reads each input in its place, and binds its parameters. */
export async function translateRead(
  session: DuckDbSession,
  read: Read,
  rules: Batch['expectations'] = [],
): Promise<Translation> {
  const inputSql = new Map<Input, string>();
  for (const [input, data] of read.inputs) {
    if (data.kind === 'table') inputSql.set(input, tableSql(data, traceModeOf(input)));
    else if (data.kind === 'files') inputSql.set(input, await filesSql(session, data, hasTraces(input)));
    else if (data.kind === 'query') inputSql.set(input, (await translateRead(session, data.read)).relation.sql);
    else inputSql.set(input, await recordsSql(session, data));
  }
  session.bind(read.parameters);
  const relationOf = (input: Input) => ({
    ...shapeOf(dataOf(read.inputs, input)),
    sql: required(inputSql.get(input), 'SQL for each input'),
  });
  return withDialect(
    () => Promise.resolve(session),
    (dialect) => {
      const relation: Relation = translateBound(read.query, relationOf, dialect);
      // Translating a rule that calls DuckDB's own functions makes the dialect learn their types, for when it is judged.
      for (const rule of rules.filter(({ text }) => /duckdb/i.test(text))) translateRule(rule, relation, 'r', dialect);
      return { relation, inputSql, dialect };
    },
  );
}
