import { stringify } from 'yaml';

export interface ProjectSpec {
  name?: string;
  pipelines: Record<string, string>;
  /** A job is its YAML, or chains of tasks such as `a > b > d, a > c > d`, each named after its pipeline. */
  jobs?: Record<string, string | object>;
  settings?: Record<string, object>;
  /** More keys of tidegate.yml. */
  extra?: object;
}

export function tasksOf(chains: string) {
  const tasks: Record<string, { pipeline: string; depends_on: string[] }> = {};
  for (const chain of chains.split(',')) {
    const keys = chain.split('>').map((key) => key.trim());
    keys.forEach((key, index) =>
      (tasks[key] ??= { pipeline: key, depends_on: [] }).depends_on.push(...keys.slice(Math.max(index - 1, 0), index)),
    );
  }
  return tasks;
}

export function projectFiles({
  name = 'test',
  pipelines,
  jobs = {},
  settings,
  extra,
}: ProjectSpec): Record<string, string> {
  const bodies = Object.entries(jobs).map(([job, body]) => [
    job,
    typeof body === 'string' ? { tasks: tasksOf(body) } : body,
  ]);
  return {
    'tidegate.yml': stringify({ name, pipelines: settings, jobs: Object.fromEntries(bodies), ...extra }),
    ...Object.fromEntries(Object.entries(pipelines).map(([pipeline, sql]) => [`pipelines/${pipeline}.sql`, sql])),
  };
}

export const loads = (table: string, folder = 'in', rules = '') =>
  `CREATE STREAMING TABLE ${table} ${rules} AS SELECT id, amount FROM STREAM read_files('${folder}', format => 'csv', schema => 'id INT, amount INT');`;

export const streams = (table: string, from: string, rules = '') =>
  `CREATE STREAMING TABLE ${table} ${rules} AS SELECT * FROM STREAM(${from});`;

export const copies = (table: string, from: string, rules = '') =>
  `CREATE MATERIALIZED VIEW ${table} ${rules} AS SELECT * FROM ${from};`;

/** A validation table that passes while the amounts add up to something, so a later file can make up for a bad one. */
export const checks = (table: string, from: string) =>
  `CREATE MATERIALIZED VIEW ${table} (CONSTRAINT in_credit EXPECT (total >= 0) ON VIOLATION FAIL UPDATE)
   AS SELECT coalesce(sum(amount), 0) AS total FROM ${from};`;

export const MEDALLION = {
  pipelines: {
    ingest: loads('bronze') + streams('silver', 'bronze'),
    validate: checks('checked', 'bronze'),
    publish: copies('gold', 'silver'),
  },
  jobs: { nightly: 'ingest > validate > publish', load: 'ingest', report: 'publish' },
} satisfies ProjectSpec;

/** The medallion project, with some of its parts replaced or added. */
export function medallion({ pipelines, jobs, ...rest }: Partial<ProjectSpec> = {}): ProjectSpec {
  return { pipelines: { ...MEDALLION.pipelines, ...pipelines }, jobs: { ...MEDALLION.jobs, ...jobs }, ...rest };
}
