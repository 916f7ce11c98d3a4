import { readFileSync } from 'node:fs';
import path from 'node:path';
import { readTestFile, TestProject, TestRunner } from '@tidegate/testing';
import fc from 'fast-check';
import { afterAll, describe, expect, it } from 'vitest';
import { readTestFiles } from '../apps/cli/src/test.files.js';
import { findRowFaults } from '../libs/testing/src/expectations/row.matcher.js';
import { ProjectFolder, ROOT } from './support/project.folder.js';
import { copies, loads, projectFiles, streams } from './support/projects.js';

const runner = new TestRunner(512);
afterAll(() => runner.close());

/** Runs the tests in this YAML on a project of one pipeline. */
async function run(sql: string, yaml: string, { fixtures = {}, ...spec }: any = {}) {
  const folder = new ProjectFolder();
  folder.write(fixtures);
  const files = projectFiles({ pipelines: { p: sql }, jobs: { job: 'p' }, ...spec });
  return runner.run(new TestProject(folder.path, { files }), readTestFile('tests/t.yml', yaml));
}

async function expectToPass(...args: Parameters<typeof run>) {
  const { tests } = await run(...args);
  expect(tests.length).toBeGreaterThan(0);
  expect(tests.filter(({ state }) => state !== 'passed')).toEqual([]);
}

const one = async (...args: Parameters<typeof run>) => (await run(...args)).tests[0]!;
const source = (schema: string, options = '') => `read_files('in', format => 'csv', schema => '${schema}'${options})`;
const typed = (schema: string) =>
  `CREATE MATERIALIZED VIEW a AS SELECT * FROM read_files('in', format => 'parquet', schema => '${schema}'); ${copies('b', 'a')}`;
const PLAIN = loads('bronze') + streams('silver', 'bronze');

describe.each(['bank', 'taxi'])('the tests of the example %s', (example) => {
  it('pass, and break each of its rules', async () => {
    const folder = path.join(ROOT, 'examples', example);
    const names = ['tidegate.yml', ...['ingest', 'validate', 'publish'].map((name) => `pipelines/${name}.sql`)];
    const files = Object.fromEntries(names.map((name) => [name, readFileSync(path.join(folder, name), 'utf8')]));
    const entries = [...(await readTestFiles(folder, []))].flatMap(([name, text]) => readTestFile(name, text));
    const { tests, unbroken_rules } = await runner.run(new TestProject(folder, { files }), entries);
    expect([new Set(tests.map(({ state }) => state)), unbroken_rules]).toEqual([new Set(['passed']), []]);
  });
});

describe('expected rows', () => {
  const sql = "CREATE MATERIALIZED VIEW t AS SELECT * FROM VALUES (1, 'a'), (1, 'a'), (2, NULL) AS v(id, name)";
  const expecting = (rows: string) => one(sql, `- { name: t, table: t, expect: { rows: ${rows} } }`);

  it('count each repeated row, in any order', async () => {
    expect(await expecting('[{ id: 2, name: null }, { id: 1, name: a }]')).toMatchObject({
      state: 'failed',
      problems: [
        { code: 'rows_differ', file: 'tests/t.yml', line: 1, rows: { faults: [{ kind: 'extra', actual: [1, 'a'] }] } },
      ],
    });
    expect((await expecting('[{ id: 1, name: a }, { id: 2, name: null }, { ID: 1, name: a }]')).state).toBe('passed');
  });

  it('tell NULL from empty text, and show the cell', async () => {
    const { problems } = await expecting("[{ id: 1 }, { id: 1 }, { id: 2, name: '' }]");
    expect(problems[0]!.rows!.faults).toEqual([
      { kind: 'differs', expected: [2, ''], actual: [2, null], columns: [1] },
    ]);
  });

  it('are matched wherever some matching exists, although rows name different columns', () => {
    const columns = ['a', 'b', 'c'].map((name) => ({ name, type: { kind: 'int' as const } }));
    const cell = fc.record({ value: fc.integer({ min: 0, max: 1 }), isNamed: fc.boolean() });
    const rows = fc.array(fc.tuple(cell, cell, cell), { minLength: 1, maxLength: 8 });
    const property = fc.property(rows, (all) => {
      const actual = all.map((row) => row.map(({ value }) => value));
      const expected = all.map((row) => row.map(({ value, isNamed }) => (isNamed ? value : undefined))).reverse();
      expect(findRowFaults(columns, expected, actual)).toEqual([]);
      expect(findRowFaults(columns, expected.slice(1), actual)).toMatchObject([{ kind: 'extra' }]);
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  it('allow for the last digits of a double, and of nothing else', async () => {
    const numbers = 'CREATE MATERIALIZED VIEW t AS SELECT 0.1D + 0.2D AS d, 9007199254740993 AS n';
    const states = await run(
      numbers,
      ['d: 0.3, n: 9007199254740993', 'd: 0.3001', 'n: 9007199254740992']
        .map((row) => `- { name: t, table: t, expect: { rows: [{ ${row} }] } }`)
        .join('\n'),
    );
    expect(states.tests.map(({ state }) => state)).toEqual(['passed', 'failed', 'failed']);
  });
});

describe('given rows', () => {
  it("take the project's types, keep numbers as they are written, and are NULL where left out", () =>
    expectToPass(
      typed(
        'code STRING, n DECIMAL(6, 2), at TIMESTAMP, ok BOOLEAN, tags ARRAY<INT>, s STRUCT<x: DATE, y: DOUBLE>, m MAP<STRING, INT>, raw BINARY',
      ),
      `- name: t
  table: b
  given:
    a:
      - { code: 007, n: 1.10, at: '2026-01-01T10:00:00+02:00', ok: true, tags: [1, null], s: { X: 2026-01-02, y: 1.50 }, m: { k: 1, j: 2 }, raw: AAE= }
      - { code: "it's \\"\${x}\\" :name" }
  expect:
    rows:
      - { code: '007', n: 1.1, at: 2026-01-01 08:00:00, ok: true, tags: [1, null], s: { x: 2026-01-02, y: 1.5 }, m: { j: 2, k: 1 }, raw: AAE= }
      - { code: "it's \\"\${x}\\" :name", n: null, at: null, tags: null, s: null }`,
    ));

  it.each([
    ['a CSV file', 'f.csv', 'id,amount\n1,10\n2,\n'],
    ['one with semicolons, a title and other letter case', 'f.csv', 'Payments\n\nID;Amount\r\n1;10\r\n\r\n2;\r\n'],
    ['a JSON array', 'f.json', '[{ "id": 1, "amount": 10 }, { "id": 2 }]'],
    ['lines of JSON', 'f.jsonl', '{ "id": 1, "amount": 10 }\n{ "id": 2 }\n'],
  ])('can be %s, for a table, for a source, and as what is expected', (_, name, text) =>
    expectToPass(
      PLAIN,
      `- { name: table, table: silver, given: { bronze: ${name} }, expect: { rows: [{ id: 1, amount: 10 }, { id: 2, amount: null }] } }
- { name: source, table: silver, given: { in: { file: tests/${name} } }, expect: { rows: ${name} } }`,
      { fixtures: { [`tests/${name}`]: text } },
    ),
  );

  it("are read with a source's own options from a file, and without them where they are written out", () =>
    expectToPass(
      `CREATE STREAMING TABLE t AS SELECT day, _metadata.file_name AS file
       FROM STREAM ${source('day DATE', ", dateFormat => 'dd/MM/yyyy', skipRows => 1")}`,
      `- { name: file, table: t, given: { in: f.csv }, expect: { rows: [{ day: 2026-02-01, file: f.csv }] } }
- { name: rows, table: t, given: { in/x.csv: [{ day: 2026-02-01 }] }, expect: { rows: [{ day: 2026-02-01, file: x.csv }] } }`,
      { fixtures: { 'tests/f.csv': 'junk\nday\n01/02/2026\n' } },
    ));

  it("stand in for a connection's table, with no secret, and with NULL for the columns that only the SQL names", () =>
    expectToPass(
      `${loads('orders')} CREATE MATERIALIZED VIEW t AS SELECT o.id, typeof(c.since) AS type, c.city, c.credit * 2 AS credit
       FROM orders o LEFT JOIN read_postgres('shop', table => 'customers') c ON c.id = o.id`,
      `- name: t
  table: t
  given:
    orders: [{ id: 1 }, { id: 2 }]
    shop:customers: { schema: 'credit DECIMAL(4, 1)', rows: [{ id: 1, since: 2026-01-01, credit: 0.1 }] }
  expect: { rows: [{ id: 1, type: date, city: null, credit: 0.2 }, { id: 2, credit: null }] }`,
      { extra: { connections: { shop: { postgres: '${secret.UNSET}' } } } },
    ));

  it('are text where they are in quotes or start with a zero, if nothing tells their type', () =>
    expectToPass(
      "CREATE MATERIALIZED VIEW t AS SELECT typeof(a) AS a, typeof(b) AS b, c FROM read_postgres('shop', table => 'x')",
      "- { name: 1.10, table: t, given: { 'shop:x': [{ a: '1.10', b: 1.10, c: 007 }] }, expect: { rows: [{ a: string, b: double, c: '007' }] } }",
      { extra: { connections: { shop: { postgres: '${secret.UNSET}' } } } },
    ));

  it('reach a view, through several pipelines, with parameters and a fixed clock that no other test gets', () =>
    expectToPass(
      '',
      `- name: fixed
  table: v
  now: 2020-02-03T23:30:00-02:00
  parameters: { least: 2 }
  given: { in: [{ id: 1, amount: 1 }, { id: 2, amount: 2 }] }
  expect: { rows: [{ id: 2, day: 2020-02-04, run_date: 2020-02-04, at: 2020-02-04 01:30:00, is_old: true }] }
- { name: real, table: v, given: { in: [{ id: 1, amount: 1 }] }, expect: { rows: [{ id: 1, is_old: false }] } }`,
      {
        pipelines: {
          p: PLAIN,
          q: `CREATE MATERIALIZED VIEW g AS SELECT id, :run_date AS run_date FROM silver WHERE amount >= :least;
              CREATE VIEW v AS SELECT *, current_date() AS day, now() AS at, unix_timestamp() < 1700000000 AS is_old FROM g`,
        },
        jobs: {
          job: { parameters: { least: 1 }, tasks: { p: { pipeline: 'p' }, q: { pipeline: 'q', depends_on: ['p'] } } },
        },
      },
    ));
});

describe('steps', () => {
  it('keep the keys of UNIQUE, and give each stream only its new rows', () =>
    expectToPass(
      loads('bronze') + streams('silver', 'bronze', '(CONSTRAINT once EXPECT UNIQUE (id) ON VIOLATION DROP ROW)'),
      `- name: t
  table: silver
  steps:
    - { given: { in: [{ id: 1, amount: 1 }, { id: 1, amount: 2 }] }, expect: { dropped: [{ amount: 2, _failed_rules: once }] } }
    - { expect: { rows: [{ amount: 1 }], dropped: [] } }
    - { given: { in: [{ id: 1, amount: 3 }, { id: 2, amount: 4 }] }, expect: { rows: [{ amount: 1 }, { amount: 4 }], dropped: [{ amount: 3 }] } }`,
    ));

  it('apply late change events and deletes, to the history too', () =>
    expectToPass(
      `${loads('events')} CREATE STREAMING TABLE t;
       CREATE FLOW f AS AUTO CDC INTO t FROM STREAM(events) KEYS (id) APPLY AS DELETE WHEN amount = 9 SEQUENCE BY amount STORED AS SCD TYPE 2`,
      `- name: t
  table: t
  steps:
    - { given: { events: [{ id: 1, amount: 5 }] }, expect: { rows: [{ __START_AT: 5, __END_AT: null }] } }
    - given: { events: [{ id: 1, amount: 2 }, { id: 1, amount: 9 }] }
      expect: { rows: [{ __START_AT: 2, __END_AT: 5 }, { __START_AT: 5, __END_AT: 9 }] }`,
    ));

  it("replace only a date's rows, and take them out of a stream after it", () =>
    expectToPass(
      `CREATE MATERIALIZED VIEW a AS SELECT * FROM ${source('day DATE, n INT')};
       CREATE STREAMING TABLE daily FLOW REPLACE WHERE day = :run_date BY NAME SELECT day, n FROM a; ${streams('t', 'daily')}`,
      `- name: t
  table: t
  steps:
    - { now: 2026-01-01, given: { a: [{ day: 2026-01-01, n: 1 }, { day: 2026-01-02, n: 2 }] }, expect: { rows: [{ n: 1 }] } }
    - { now: 2026-01-02, expect: { rows: [{ n: 1 }, { n: 2 }] } }
    - { given: { a: [{ day: 2026-01-02, n: 3 }] }, expect: { rows: [{ n: 1 }, { n: 3 }] } }`,
    ));

  it('keep a rejection standing, however many good rows follow', () =>
    expectToPass(
      loads('bronze') +
        streams('silver', 'bronze', '(CONSTRAINT ok EXPECT (amount > 0) FAIL ABOVE 40 PERCENT)') +
        copies('gold', 'silver'),
      `- name: t
  table: gold
  steps:
    - { given: { bronze: [{ amount: 1 }] }, expect: { rows: [{ amount: 1 }] } }
    - { given: { bronze: [{ amount: -1 }] }, expect: { fails: silver.ok, rows: [{ amount: 1 }] } }
    - { given: { bronze: [{ amount: 2 }, { amount: 3 }, { amount: 4 }] }, expect: { fails: ok } }`,
    ));
});

describe('a verdict', () => {
  const sql =
    loads('bronze') +
    streams(
      'silver',
      'bronze',
      '(CONSTRAINT ok EXPECT (amount > 0) ON VIOLATION FAIL UPDATE, CONSTRAINT small EXPECT (amount < 9))',
    );
  const giving = (amount: number, expected: string) =>
    run(sql, `- { name: t, table: silver, given: { bronze: [{ amount: ${amount} }] }, expect: { ${expected} } }`);

  it.each([
    [1, 'fails: ok', 'rule_passed'],
    [-1, 'rows: []', 'validation_failed'],
    [9, 'warns: []', 'warnings_differ'],
  ])('for %i fails a test that expects %s', async (amount, expected, code) => {
    expect((await giving(amount, expected)).tests).toMatchObject([{ state: 'failed', problems: [{ code }] }]);
  });

  it('counts for the list of rules that no test breaks', async () => {
    expect((await giving(-1, 'fails: ok')).unbroken_rules).toEqual([{ table: 'main.default.silver', rule: 'small' }]);
  });
});

describe('a wrong test', () => {
  const rows = 'expect: { rows: [] }';
  it.each([
    ['table: silvr, ' + rows, 'unknown_table', 'Did you mean "silver"?'],
    [`table: silver, given: { bronz: [] }, ${rows}`, 'unknown_table', 'Did you mean "bronze"?'],
    [`table: bronze, given: { silver: [] }, ${rows}`, 'invalid_test', 'bronze is not made from silver'],
    [`table: silver, given: { bronze: [], in: [] }, ${rows}`, 'invalid_test', 'Nothing would read "in"'],
    [`table: silver, given: { bronze: [{ amont: 1 }] }, ${rows}`, 'unknown_column', 'Did you mean "amount"?'],
    [`table: silver, given: { in: [{ amont: 1 }] }, ${rows}`, 'unknown_column', 'Did you mean "amount"?'],
    [`table: silver, given: { bronze: extra.csv }, ${rows}`, 'unknown_column', 'no column "colour"'],
    [
      `table: silver, given: { bronze: misfit.csv }, ${rows}`,
      'invalid_test',
      '"ten" doesn\'t fit "amount", which is int',
    ],
    [`table: silver, given: { bronze: short.csv }, ${rows}`, 'invalid_test', 'more or fewer fields than the header'],
    [`table: silver, given: { bronze: gone.csv }, ${rows}`, 'invalid_test', 'There is no file tests/gone.csv'],
    [`table: silver, given: { bronze: [{ id: 1 }, { id: 1.5 }] }, ${rows}`, 'invalid_test', '1.5 doesn\'t fit "id"'],
    ['table: silver, expect: { rows: [{ nope: 1 }] }', 'unknown_column', 'silver has no column "nope"'],
    ['table: silver, expect: { dropped: [{ _failed_rules: [nope] }] }', 'unknown_rule', 'silver has no rule "nope"'],
    ['table: silver, expect: { fails: nope }', 'unknown_rule', '"nope"'],
    ['table: silver, given: { bronze: [] }', 'invalid_test', 'expects nothing'],
    ['table: silver, expect: {}', 'invalid_test', 'expects nothing'],
    ['table: silver, expect: { row: [] }', 'unknown_key', 'Did you mean "rows"?'],
    [`table: silver, now: tomorrow, ${rows}`, 'invalid_test', 'is not a time'],
    [`table: silver, parameters: { region: x }, ${rows}`, 'unknown_parameter', '"region"'],
  ])('is an error at its line, and the others run: %s', async (test, code, message) => {
    const fixtures = {
      'tests/extra.csv': 'id,colour\n1,red\n',
      'tests/short.csv': 'id,amount\n1,1\n2\n3,3\n',
      'tests/misfit.csv': 'id,amount\n1,ten\n',
    };
    const { tests } = await run(PLAIN, `- { name: good, table: silver, ${rows} }\n- { name: bad, ${test} }`, {
      fixtures,
    });
    expect(tests).toMatchObject([
      { state: 'passed' },
      { state: 'wrong', problems: [{ code, message: expect.stringContaining(message), file: 'tests/t.yml', line: 2 }] },
    ]);
  });

  it.each(['name: not a list', '- name: [open', ''])('can be a whole file: %j', async (text) => {
    expect(await one(PLAIN, text)).toMatchObject({ name: 'tests/t.yml', state: 'wrong' });
  });
});
