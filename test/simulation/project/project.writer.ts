import { projectFiles } from '../../support/projects.js';
import {
  byRole,
  hasProgram,
  isSnapshot,
  type Dataset,
  exportKeyOf,
  gatesBefore,
  isStream,
  pipelinesOf,
  type Project,
  type RuleName,
  watchedTableOf,
} from './project.js';

const RULES: Record<RuleName, string> = {
  warn: '(amount <> 0) WARN ABOVE 10 PERCENT',
  drop: '(amount <> 0) ON VIOLATION DROP ROW',
  unique: 'UNIQUE (uid) ON VIOLATION DROP ROW',
  fail: '(amount >= 0) ON VIOLATION FAIL UPDATE',
  share: '(amount >= 0) FAIL ABOVE 40 PERCENT',
  drop_share: '(NOT amount < 0) ON VIOLATION DROP ROW FAIL ABOVE 40 PERCENT',
  count: '(amount > -1) FAIL ABOVE 1 ROWS',
  average: '((SELECT avg(amount) FROM stream) >= 0) ON VIOLATION FAIL UPDATE',
  relative: '(amount >= 0 OR (SELECT avg(amount) FROM stream) >= 0) ON VIOLATION FAIL UPDATE',
  at_least: 'AT LEAST 2 ROWS ON VIOLATION FAIL UPDATE',
};

const readFiles = (path: string, more = '') =>
  `read_files('${path}', format => 'csv', schema => 'uid INT, k INT, amount INT, day DATE'${more})`;

function queryOf(project: Project, dataset: Dataset): string {
  const { kind, folder = '', onChange = 'fail', keyType, withoutKey } = dataset;
  const from = dataset.from ? byRole(project, dataset.from).name : '';
  const rows = (source: string, amount = 's.amount') =>
    `SELECT s.uid, ${keyType ? `CAST(s.k AS ${keyType}) AS k` : 's.k'}, ${amount} AS amount, s.day FROM ${source}` +
    (withoutKey === undefined ? '' : ` WHERE s.k <> ${withoutKey}`);
  const priced = (source: string) =>
    rows(`${source} s CROSS JOIN ${byRole(project, 'rates').name} r`, 's.amount * r.amount');
  const lowest = `SELECT 0 AS uid, 0 AS k, coalesce(min(amount), 0) AS amount FROM ${from}`;
  switch (kind) {
    case 'loader':
      return rows(`STREAM ${readFiles(folder, `, on_change => '${onChange}'`)} s`);
    case 'whole':
      return rows(`${readFiles(folder)} s`);
    case 'rates':
      return rows(`${readFiles('rates.csv')} s`);
    case 'stream':
      return rows(`STREAM(${from}) s`);
    case 'skipper':
      return rows(`STREAM(${from}) WITH (skipChangeCommits) s`);
    case 'priced_stream':
      return priced(`STREAM(${from})`);
    case 'priced_copy':
      return priced(from);
    case 'lowest':
      return lowest;
    case 'lowest_of_day':
      return `${lowest} WHERE day = :run_date`;
    case 'sums':
      return `SELECT count(*) AS uid, k, sum(amount) AS amount FROM ${from} GROUP BY k`;
    default:
      return rows(hasProgram(dataset) ? `read_program('${dataset.role}') s` : `${from} s`);
  }
}

export function statementOf(project: Project, dataset: Dataset): string {
  const { name, kind, rule, renamedFrom } = dataset;
  const settings = [];
  if (renamedFrom) settings.push(`'renamed_from' = '${renamedFrom}'`);
  if (isSnapshot(dataset)) settings.push("'allow_empty_snapshot' = 'true'");
  const properties = settings.length > 0 ? ` TBLPROPERTIES (${settings.join(', ')})` : '';
  if (isSnapshot(dataset))
    return `CREATE STREAMING TABLE ${name}${properties} FLOW AUTO CDC FROM SNAPSHOT (${queryOf(project, dataset)}) KEYS (uid);`;
  if (kind === 'latest') {
    const from = byRole(project, dataset.from).name;
    return `CREATE STREAMING TABLE ${name}${properties}; CREATE FLOW apply AS AUTO CDC INTO ${name} FROM STREAM(${from}) KEYS (k) SEQUENCE BY uid;`;
  }
  const type = isStream(dataset) ? 'STREAMING TABLE' : kind === 'view' ? 'VIEW' : 'MATERIALIZED VIEW';
  const rules = rule ? ` (CONSTRAINT ok EXPECT ${RULES[rule]})` : '';
  if (kind === 'daily')
    return `CREATE STREAMING TABLE ${name}${properties} FLOW REPLACE WHERE day = :run_date BY NAME ${queryOf(project, dataset)};`;
  return `CREATE ${type} ${name}${rules}${properties} AS ${queryOf(project, dataset)};`;
}

/** The jobs: all tasks, those before the gates, those from the gates on, and twice those after them. */
export const JOBS = {
  nightly: ['ingest', 'clean', 'validate', 'audit', 'publish', 'export'],
  load: ['ingest'],
  check: ['validate', 'audit', 'publish', 'export'],
  report: ['publish', 'export'],
  on_change: ['publish', 'export'],
};

function tasksOf(project: Project, job: keyof typeof JOBS) {
  const keys = pipelinesOf(project).filter((key) => JOBS[job].includes(key));
  const exported = project.datasets.find(({ kind }) => kind === 'export');
  return Object.fromEntries(
    keys.map((key) => {
      const loaders = key === 'ingest' ? [] : key === 'clean' ? ['ingest'] : ['ingest', 'clean'];
      const depends_on = [...loaders, ...gatesBefore(project, key)].filter((other) => keys.includes(other));
      if (key !== 'export') return [key, { pipeline: key, depends_on }];
      // One target under two names. Each export must notice what the other has written.
      const target = { to: job === 'report' ? 'sales' : 'public.sales', key: exportKeyOf(job) };
      const table = byRole(project, exported?.from).name;
      return [key, { export: { table, connection: 'bi', ...target }, depends_on }];
    }),
  );
}

function jobsOf(project: Project) {
  const jobs = Object.keys(JOBS) as (keyof typeof JOBS)[];
  const plain = Object.fromEntries(jobs.map((job) => [job, { tasks: tasksOf(project, job) }]));
  return {
    ...plain,
    nightly: { ...plain.nightly, parameters: { item: '0' } },
    // It is resumed only within its step, since the model must follow every run.
    on_change: { ...plain.on_change, on_table_update: { tables: [watchedTableOf(project).name] }, paused: true },
    twice: { tasks: { each: { job: 'nightly', for_each: { item: [1, 2] } } } },
  };
}

/** Each program hands back the table that it is given. */
function programsOf(project: Project) {
  const command = ['sh', '-c', 'cp "$TIDEGATE_INPUT"/*/* "$TIDEGATE_OUTPUT"'];
  const programs = project.datasets
    .filter(hasProgram)
    .map(({ role, from }) => [role, { command, inputs: [byRole(project, from).name] }]);
  return Object.fromEntries(programs);
}

/** `exportUrl` leads to the database that its export writes to. */
export function filesOf(project: Project, exportUrl: string): Record<string, string> {
  const sqlOf = (name: string) =>
    project.datasets
      .filter(({ pipeline }) => pipeline === name)
      .map((dataset) => statementOf(project, dataset))
      .join('\n');
  const pipelines = pipelinesOf(project).filter((name) => name !== 'export');
  return projectFiles({
    pipelines: Object.fromEntries(pipelines.map((name) => [name, sqlOf(name)])),
    jobs: jobsOf(project),
    settings: {
      ingest: { atomic: project.isIngestAtomic },
      validate: { delta_log: project.hasDashboard ? 'passed' : 'all' },
    },
    extra: { connections: { bi: { postgres: exportUrl } }, programs: programsOf(project) },
  });
}
