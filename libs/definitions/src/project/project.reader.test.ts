import { formatPlace } from '@tidegate/core';
import { describe, expect, it } from 'vitest';
import { RUN_IF } from '../jobs/job.js';
import { checkProject } from './project.reader.js';

const SOURCE =
  "CREATE STREAMING TABLE src AS SELECT id FROM STREAM read_files('in', format => 'csv', schema => 'id INT');";
const FAIL = 'CONSTRAINT r EXPECT (id > 0) ON VIOLATION FAIL UPDATE';

function filesOf(yaml: string, pipelines: Record<string, string>) {
  const sql = Object.entries({ source: SOURCE, ...pipelines }).map(([name, text]) => [`pipelines/${name}.sql`, text]);
  return { 'tidegate.yml': `name: test\n${yaml}`, ...Object.fromEntries(sql) };
}

/** The errors or else the warnings, each as `place code: message`. */
function findings(yaml: string, pipelines: Record<string, string> = {}): string[] {
  let problems;
  try {
    problems = checkProject(filesOf(yaml, pipelines)).warnings;
  } catch (error: any) {
    problems = error.details.problems;
  }
  return problems.map((problem) => `${formatPlace(problem)} ${problem.code}: ${problem.message}`);
}

const job = (...tasks: string[]) => `jobs:\n  j:\n    tasks:\n${tasks.map((task) => `      ${task}\n`).join('')}`;

describe('a wrong tidegate.yml', () => {
  it.each([
    ['jobs: [', '2:8 syntax_error'],
    ['name: twice', '2:1 syntax_error: Map keys must be unique'],
    ['job: {}', '2:1 unknown_key: Unknown key "job". Did you mean "jobs"?'],
    [job('a: { pipline: source }'), '5:12 unknown_key: Unknown key "pipline". Did you mean "pipeline"?'],
    [
      job('a: {}'),
      '5:7 invalid_value: "jobs.j.tasks.a" needs exactly one of: pipeline, condition, job, command, export, values.',
    ],
    [
      job('a: { pipeline: source, timeout: 30 }'),
      '5:30 invalid_value: "jobs.j.tasks.a.timeout" must be a duration with its unit',
    ],
    [
      job('a: { pipeline: source, run_if: all_done }'),
      '5:30 invalid_value: The task a of the job j has a run_if, and depends on nothing',
    ],
    [
      job('a: { condition: "SELECT count(*) FROM src" }'),
      '5:12 invalid_sql: The task a of the job j has a wrong condition: It must give one true or false',
    ],
    [job('a: { condition: ":nope = 1" }'), '5:12 unknown_parameter'],
    [
      job('a: { pipeline: source }', 'b: { pipeline: source, depends_on: [{ task: a, outcome: true }] }'),
      '6:43 invalid_value',
    ],
    [job('a: { job: j }'), '4:5 cycle: The job j runs j.'],
    [
      job('a: { command: [echo, "${secret.X}"] }'),
      '5:28 unknown_variable: A secret, as ${secret.NAME}, can stand only in a destination, a connection, or the env of a command or a program',
    ],
    [
      `${job('a: { pipeline: source }')}    alerts: [{ events: [run_failed], to: [nobody] }]`,
      '6:43 unknown_destination',
    ],
    [
      `${job('a: { pipeline: source }')}    schedule: { cron: "0 0 2 ? * 1" }`,
      '6:17 invalid_schedule: The schedule "0 0 2 ? * 1" of the job j can\'t be used. It looks like Quartz',
    ],
    [`${job('a: { pipeline: source }')}    schedule: { cron: "0 2 * * *", timezone: BST }`, '6:36 invalid_value'],
    [
      'destinations: { mail: { email: a@example.com, from: b@example.com } }',
      '2:17 invalid_value: The destination mail needs "smtp" too',
    ],
    [job('a: { pipeline: source, depends_on: b }'), '5:30 invalid_value: "jobs.j.tasks.a.depends_on" must be a list'],
    [job('a b: { pipeline: source }'), '5:7 invalid_value: "jobs.j.tasks.a b" must be a name'],
    [
      job('a: { pipeline: sorce }'),
      '5:12 unknown_pipeline: The task a of the job j runs "sorce", which is not a pipeline. Did you mean "source"?',
    ],
    [job('load: { pipeline: source }', 'b: { pipeline: source, depends_on: [lod] }'), '6:43 unknown_task'],
    [
      job('a: { pipeline: source, depends_on: [b] }', 'b: { pipeline: source, depends_on: [a] }'),
      '5:30 cycle: In the job j, a depends on b depends on a.',
    ],
    [job('a: { pipeline: "${nope}" }'), '5:22 unknown_variable'],
    ['pipelines: { nope: {} }', '2:14 unknown_pipeline'],
    ['pipelines: { source: { unchecked: [scr] } }', '2:36 unknown_table'],
    ['pipelines: { source: { behind: [source] } }', '2:33 not_a_gate'],
    ['jobs: *missing', '1:1 syntax_error'],
  ])('is refused at its place: %j', (yaml, expected) => {
    expect(findings(yaml)).toEqual([expect.stringContaining(`tidegate.yml:${expected}`)]);
  });
});

describe('wrong SQL', () => {
  const view = (query: string, rules = '') => `CREATE MATERIALIZED VIEW t ${rules} AS\n${query}`;
  const table = (query: string) => `CREATE STREAMING TABLE t AS\n${query}`;

  it.each([
    [view('SELECT id, FROM src'), '2:12 syntax_error: Expected a value or a column, but found "FROM"'],
    [view("SELECT 'open FROM src"), "2:8 syntax_error: This ' is never closed"],
    [view('SELECT ‘a’'), '2:8 syntax_error: Unexpected character'],
    [
      `${view('SELECT 1 AS a')}\nCREATE VIEW u AS SELECT 1`,
      '3:1 syntax_error: The statement before this one has no end',
    ],
    [
      view('SELECT * FROM scr'),
      '2:15 unknown_table: No pipeline defines "scr" for others to read. Did you mean "src"?',
    ],
    [view("SELECT '${nope}'"), '2:9 unknown_variable'],
    [view('SELECT ids FROM src'), '2:8 unknown_column'],
    [view('SELECT id, count(*) FROM src'), '2:8 invalid_sql: Add id to GROUP BY'],
    [view('SELECT id, id FROM src'), '1:26 invalid_sql: The query gives two columns named "id"'],
    [view('SELECT NULL AS a'), '1:26 invalid_sql: The column "a" of t has no type'],
    [`${view('SELECT * FROM u')}; CREATE VIEW u AS SELECT * FROM t`, '1:26 cycle: t reads u reads t'],
    [
      'CREATE MATERIALIZED VIEW SRC AS SELECT 1',
      '1:26 two_writers: src is also defined by the pipeline source, at pipelines/source.sql:1:24',
    ],
    ['CREATE MATERIALIZED VIEW `../up` AS SELECT 1', '1:26 invalid_name'],
    ['-- nothing', '1:1 empty_pipeline'],
    [view('SELECT * FROM src', '(CONSTRAINT r EXPECT (true),\nCONSTRAINT R EXPECT (true))'), '2:12 duplicate_rule'],
    [view('SELECT * FROM src', 'CONSTRAINT r EXPECT (id)'), '1:49 invalid_sql: The rule r must be true or false'],
    [view('SELECT * FROM src', 'CONSTRAINT r EXPECT (count(*) > 0)'), '1:49 invalid_sql: A rule judges one row'],
    [view('SELECT * FROM src', 'CONSTRAINT r EXPECT (id IN (SELECT id FROM src))'), 'validation table'],
    [view('SELECT id FROM src', '(id INT, other INT)'), '1:37 invalid_sql: The query gives no column "other"'],
    [view('SELECT id FROM src', '(id INT MASK hide)'), 'unsupported_sql: MASK'],
    [view('SELECT id FROM src', 'WITH ROW FILTER mine ON (id)'), 'unsupported_sql: WITH ROW FILTER'],
    [view("SELECT max(map('a', id)) FROM src"), '2:8 '],
    [view("SELECT duckdb.read_text('x')"), '2:8 unsupported_sql: The function duckdb.read_text'],
    [view("SELECT strftime(current_date(), '%Y')"), '2:8 unsupported_sql: The function strftime'],
    [view("SELECT to_timestamp('12', 'ww')"), 'unsupported_sql: "ww"'],
    [view('SELECT sentences(id) FROM src'), '2:8 unsupported_sql: The function sentences'],
    [view("SELECT date_format(x, 'yyyy-ww') FROM read_files('a.csv')"), '2:23 unsupported_sql: "ww"'],
    [view("SELECT id RLIKE '(?x)a' FROM src"), '2:17 unsupported_sql: "(?x)a" has the flag x'],
    [
      view("SELECT * FROM read_files('a.csv', heder => true)"),
      '2:35 unsupported_sql: The option heder is not supported for csv. Did you mean "header"?',
    ],
    [view("SELECT * FROM read_files('in')"), '2:15 invalid_option: Add format'],
    [view('SELECT * FROM STREAM(src)'), 'invalid_sql: The materialized view t reads a STREAM'],
    [table('SELECT * FROM src'), 'invalid_sql: The streaming table t reads no stream'],
    ['INSERT INTO src VALUES (1)', '1:1 unsupported_sql: INSERT'],
    [view(`SELECT ${'('.repeat(5000)}1${')'.repeat(5000)}`), 'unsupported_sql: Nesting'],
    [view(`SELECT 1${' + 1'.repeat(5000)}`), 'unsupported_sql: Nesting'],
  ])('is refused at its place: %#', (sql, expected) => {
    const [finding, ...others] = findings('', { wrong: sql });
    expect([finding, others]).toEqual([expect.stringMatching(/^pipelines\/wrong\.sql:\d+:\d+ /), []]);
    expect(finding).toContain(expected);
  });

  it.each([
    'SELECT count(*) FROM STREAM(src) WITH (skipChangeCommits)',
    'SELECT id FROM STREAM(src) a JOIN src b USING (id) GROUP BY id',
    'SELECT DISTINCT id FROM STREAM(src)',
    'SELECT row_number() OVER (ORDER BY id) FROM STREAM(src)',
    "WITH s AS (SELECT * FROM STREAM read_files('a.csv')) SELECT max(id) FROM (SELECT * FROM s)",
    'SELECT * FROM STREAM(src) LIMIT 1',
    'SELECT * FROM STREAM(src) UNION SELECT * FROM STREAM(src)',
    'SELECT a.id FROM src a LEFT JOIN STREAM(src) b USING (id)',
    'SELECT a.id FROM STREAM(src) a JOIN STREAM(src) b USING (id)',
  ])('is refused, with a pointer to materialized views, where batches would give another result: %s', (query) => {
    expect(findings('', { wrong: table(query) })).toEqual([
      expect.stringMatching(/unsupported_sql.*materialized view/),
    ]);
  });

  it('is reported for each statement', () => {
    expect(
      findings('', { wrong: 'CREATE VIEW a AS SELEC 1;\nCREATE VIEW b AS SELECT 1;\nCREATE VIEW c SELECT 1' }),
    ).toEqual([expect.stringContaining(':1:18 '), expect.stringContaining(':3:15 ')]);
  });

  it('is refused where a job runs it without a parameter that it uses', () => {
    expect(findings(job('a: { pipeline: wrong }'), { wrong: view('SELECT :region, :run_date') })).toEqual([
      expect.stringContaining('wrong.sql:2:8 unknown_parameter'),
    ]);
  });
});

describe('gates', () => {
  const gate = `CREATE MATERIALIZED VIEW checked ${FAIL} AS SELECT * FROM src`;
  const reads = (name: string, from: string) => `CREATE MATERIALIZED VIEW ${name} AS SELECT * FROM ${from}`;
  const behind = (...pairs: string[]) =>
    `pipelines: { ${pairs.map((pair) => pair.replace(/(\w+)<(.*)/, '$1: { behind: [$2] }')).join(', ')} }`;

  it.each([
    ['a gate behind itself', behind('gate<gate'), {}, 'gate_cycle: The gate gate is behind itself'],
    [
      'two gates behind each other',
      behind('gate<other', 'other<gate'),
      { other: gate.replace('checked', 'also') },
      'gate_cycle',
    ],
    [
      'a gate that reads a pipeline behind it',
      behind('source<gate'),
      {},
      'gate_cycle: The gate gate reads src, whose pipeline source is behind it',
    ],
    [
      'a table derived from a held one',
      behind('pub<gate'),
      { side: reads('side', 'src'), pub: reads('gold', 'side') },
      'pub.sql:1:48 ungated_input',
    ],
    [
      'a table loaded from the same files',
      behind('pub<gate'),
      { side: reads('side', "read_files('in/a.csv')"), pub: reads('gold', 'side') },
      'ungated_input',
    ],
    [
      'an unrelated table',
      behind('pub<gate'),
      { side: reads('side', 'range(1)'), pub: reads('gold', 'side') },
      'unheld_input',
    ],
    [
      'the held files themselves',
      behind('pub<gate'),
      { pub: reads('gold', "read_files('in/a*.csv')") },
      'ungated_input',
    ],
    [
      'a task that does not wait for its input',
      job('s: { pipeline: source }', 'g: { pipeline: gate }'),
      {},
      'missing_dependency: In the job j, g reads src without waiting for source',
    ],
    [
      'a task that does not wait for the check of its input',
      job('s: { pipeline: source }', 'g: { pipeline: gate, depends_on: [s] }', 'p: { pipeline: pub, depends_on: [s] }'),
      { pub: reads('gold', 'src') },
      'without waiting for gate, which checks it',
    ],
    [
      'a pipeline that can run after a failed one',
      job(
        'g: { pipeline: gate }',
        'c: { command: [ls], depends_on: [g], run_if: all_done }',
        'p: { pipeline: pub, depends_on: [c] }',
      ),
      { pub: reads('gold', 'src') },
      'runs_after_failure: In the job j, pub can run after gate has failed, because c has run_if: all_done',
    ],
  ])('finds %s', (_, yaml, pipelines, expected) => {
    expect(findings(yaml, { gate, ...pipelines })).toEqual([expect.stringContaining(expected)]);
  });

  it.each(RUN_IF)('puts a pipeline behind a gate only if its run_if stops at a failure: %s', (runIf) => {
    const yaml = job('g: { pipeline: gate }', `p: { pipeline: pub, depends_on: [g], run_if: ${runIf} }`);
    const { pipelines } = checkProject(filesOf(yaml, { gate, pub: reads('gold', 'src') })).definitions;
    expect(pipelines.get('pub')?.deciding).toEqual(['all_success', 'none_failed'].includes(runIf) ? ['gate'] : []);
  });

  it('accepts a derived table whose pipeline is behind the same gate', () => {
    expect(
      findings(behind('pub<gate', 'side<gate'), { gate, side: reads('side', 'src'), pub: reads('gold', 'side') }),
    ).toEqual([]);
  });
});

describe('a project', () => {
  it('takes rules with or without parentheses and commas, and pipelines as folders', () => {
    const rules = ['CONSTRAINT a EXPECT (id > 0)', 'constraint b expect (id > 1) on violation drop row', FAIL];
    const files = filesOf('', {
      'p/one': `CREATE OR REFRESH MATERIALIZED VIEW t (${rules.join(', ')}) COMMENT "x" PARTITIONED BY (id) AS SELECT * FROM u`,
      'p/deep/two': `\uFEFFCREATE OR REFRESH STREAMING TABLE u ${rules.join('\r\n')} /* a /* nested */ ; */ AS SELECT * FROM STREAM src;;`,
    });
    const { datasets } = checkProject(files).definitions.pipelines.get('p')!;
    expect(
      datasets.map(({ table, expectations }) => [
        table,
        ...expectations.map(({ action, text }) => `${action} ${text}`),
      ]),
    ).toEqual(['u', 't'].map((name) => [`main.default.${name}`, 'warn id > 0', 'drop id > 1', 'fail id > 0']));
  });

  it('fills in variables as they were written, and keeps them text inside quotes', () => {
    const yaml = `variables: { env: dev, folder: "it's \\\\ here", code: 007 }\njobs: { j: { parameters: { p: "\${code}" }, tasks: { a: { pipeline: p } } } }`;
    const files = filesOf(yaml, {
      p: "CREATE MATERIALIZED VIEW ${env}_t AS SELECT * FROM read_files('${folder}/a.csv') -- ${not_one}",
    });
    const { datasets, jobs } = checkProject(files, { env: 'prod' }).definitions;
    expect(datasets.get('main.default.prod_t')?.query.inputs).toMatchObject([
      { source: { path: "it's \\ here/a.csv" } },
    ]);
    expect(jobs.get('j')?.parameters.get('p')).toBe('007');
  });
});
