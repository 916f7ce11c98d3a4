import { describe, expect, it } from 'vitest';
import { BIGINT, typeName } from './data-type.js';
import { ENGINES, offlineDialect } from './dialects.js';
import { DuckDbDialect } from './duckdb/duckdb.dialect.js';
import { SparkDialect } from './spark/spark.dialect.js';
import { parseQuery, parseSchema } from './syntax/fragment.parser.js';
import { parseConstraint } from './syntax/rule.parser.js';
import { combineFlows } from './translation/flow.combiner.js';
import { translateQuery } from './translation/query.translator.js';
import { type Sources, TRACE } from './translation/relation.js';
import { translateRule } from './translation/rule.translator.js';
import type { SqlDialect } from './translation/sql.dialect.js';

const at = { file: 'a.sql', line: 1, column: 1 };
const columns = parseSchema('n INT, s STRING, d DATE, a ARRAY<INT>, p STRUCT<x: INT>, m DECIMAL(10, 2)');
const sources: Sources = ({ stream }) => ({
  sql: 'T',
  columns,
  hidden: stream ? [TRACE] : [],
  open: false,
  streaming: stream,
});
const translate = (sql: string, dialect: SqlDialect) => translateQuery(parseQuery(sql).query, sources, dialect);

describe.each(ENGINES)('translation for %s', (engine) => {
  const dialect = offlineDialect(engine);
  const shapeOf = (sql: string) => translate(sql, dialect).columns.map(({ name, type }) => `${name} ${typeName(type)}`);

  it("gives columns Spark's names and types", () => {
    expect(shapeOf('SELECT n / 2, m * 2 AS twice, p.x, d + INTERVAL 1 HOUR AS later, explode(a) FROM t')).toEqual([
      '(n / 2) double',
      'twice decimal(12,2)',
      'x int',
      'later timestamp',
      'col int',
    ]);
  });

  it("keeps a user's names for columns and tables out of the SQL", () => {
    expect(translate('SELECT n AS mine FROM t AS mine', dialect).sql).not.toContain('mine');
  });

  it("hands on the origin of a stream's rows", () => {
    expect(translate('SELECT n FROM STREAM t', dialect)).toMatchObject({ streaming: true, hidden: [TRACE] });
  });

  it('marks the columns that depend on the clock', () => {
    const relation = translate('SELECT n, now(), datediff(now(), d) FROM t', dialect);
    expect(relation.columns.map(({ drift }) => drift)).toEqual([undefined, 'stamp', 'mixed']);
  });

  it('counts a rule that gives NULL as broken', () => {
    const rule = {
      ...parseConstraint('n > 0', 'c'),
      name: 'c',
      action: 'warn' as const,
      warnAbove: null,
      failAbove: null,
      at,
    };
    expect(translateRule(rule, { columns, open: false }, 'r', dialect)).toEqual([
      expect.stringMatching(/^coalesce\(.*, false\)$/),
    ]);
  });

  it('combines flows by column name, and keeps text as text', () => {
    const flows = ['SELECT n AS id, d FROM t', 'SELECT s AS ID FROM t'].map((sql) => translate(sql, dialect));
    const combined = combineFlows(flows, { declared: [], allowsGaps: true, at }, dialect);
    expect(combined.columns).toEqual(parseSchema('id STRING, d DATE'));
  });

  it.each([
    ['SELECT nope FROM t', 'query:1:8: There is no column "nope"'],
    ['SELECT p.y FROM t', 'p has no field "y"'],
    ['SELECT s, count(*) FROM t', 'query:1:8: Add s to GROUP BY'],
    ['SELECT n FROM t WHERE sum(n) > 0', "WHERE can't hold an aggregate"],
    ['SELECT count(*) FROM STREAM t', 'An aggregate over a stream'],
    ['SELECT CAST(a AS INT) FROM t', 'has no meaning'],
    ['SELECT reflect(s) FROM t', 'The function reflect is not supported'],
  ])('refuses %s before any engine sees it', (sql, message) => {
    expect(() => translate(sql, dialect)).toThrow(message);
  });
});

describe('the dialects', () => {
  const duckdb = offlineDialect('duckdb');
  const spark = offlineDialect('spark');

  it.each([
    ['a quote in text', `SELECT "it's"`, "'it''s'", "'it\\u0027s'"],
    ['a field', 'SELECT p.x FROM t', "struct_extract(r0.c4, 'x')", "r0.c4['x']"],
    ['a lambda', 'SELECT transform(a, x -> x) FROM t', 'lambda item_0, place_0: item_0', 'l0_0 -> l0_0'],
    ['an outer generator', 'SELECT explode_outer(a) FROM t', 'ELSE [NULL]', '`explode_outer`(r0.c3) AS (c0)'],
    ['a lateral view', 'SELECT 1 FROM t LATERAL VIEW explode(a) AS e', 'JOIN (SELECT', 'JOIN LATERAL (SELECT'],
    ['QUALIFY', 'SELECT n FROM t QUALIFY rank() OVER (ORDER BY n) = 1', ' QUALIFY ', ') WHERE c1'],
    [
      'a frame of days',
      'SELECT sum(n) OVER (ORDER BY d RANGE 2 PRECEDING) FROM t',
      'to_days(2) PRECEDING',
      'RANGE 2 PRECEDING',
    ],
    [
      'a frame with an interval',
      'SELECT sum(n) OVER (ORDER BY d RANGE INTERVAL 24 HOURS PRECEDING) FROM t',
      'to_microseconds(86400000000) PRECEDING',
      "(INTERVAL '1' DAY) PRECEDING",
    ],
  ])('each write %s in the syntax of their engine', (_, sql, forDuckDb, forSpark) => {
    expect(translate(sql, duckdb).sql).toContain(forDuckDb);
    expect(translate(sql, spark).sql).toContain(forSpark);
  });

  it('each refuse what only the other engine has', () => {
    expect(() => translate('SELECT hll_sketch_estimate(n) FROM t', duckdb)).toThrow('engine: spark can call it');
    expect(() => translate('SELECT duckdb.hash(n) FROM t', spark)).toThrow('not supported with engine: spark');
    expect(() => translate('SELECT s:x FROM t', spark)).toThrow('not supported with engine: spark');
  });

  it('ask their engine for the type of its own function, with a query that reads no table', () => {
    const probes: string[] = [];
    const typeOf = (probe: string) => {
      probes.push(probe);
      return BIGINT;
    };
    const onDuckDb = translate('SELECT duckdb.hash(n) FROM t', new DuckDbDialect(typeOf));
    const onSpark = translate('SELECT hll_sketch_estimate(n) FROM t', new SparkDialect({ typeOf, parameters: {} }));
    expect([...onDuckDb.columns, ...onSpark.columns]).toMatchObject([{ type: BIGINT }, { type: BIGINT }]);
    expect(probes).toEqual([
      'SELECT "hash"(a0) FROM (SELECT 1, CAST(NULL AS INTEGER) AS a0)',
      'SELECT `hll_sketch_estimate`(CAST(NULL AS int))',
    ]);
  });

  it('leave such a type unknown while there is no engine to ask', () => {
    expect(translate('SELECT hll_sketch_estimate(n) FROM t', spark).columns).toMatchObject([
      { type: { kind: 'unknown' } },
    ]);
  });

  it('read a parameter from a variable on DuckDB, and write it as escaped text on Spark', () => {
    const withValue = new SparkDialect({ typeOf: () => undefined, parameters: { a: "x'" } });
    expect(translate('SELECT :a', duckdb).sql).toContain("getvariable('p61')");
    expect(translate('SELECT :a', withValue).sql).toContain("CAST('x\\u0027' AS string)");
  });
});
