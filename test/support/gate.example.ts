import { expect } from 'vitest';
import { outcomes, taskOf } from './api.js';
import type { ProjectSpec } from './projects.js';
import type { World } from './world.js';

// The small project that the tests of gates start from: ingest > validate > publish, and a bad night.

export const files = (path: string, schema = 'id INT, amount INT') =>
  `read_files('${path}', format => 'csv', schema => '${schema}')`;

export const loader = (table: string, path = 'in') =>
  `CREATE STREAMING TABLE ${table} AS SELECT id, amount FROM STREAM ${files(path)};`;

export const lowest = (from: string, column = 'amount', table = 'checks') =>
  `CREATE MATERIALIZED VIEW ${table} (CONSTRAINT ok EXPECT (low > 0) ON VIOLATION FAIL UPDATE)
   AS SELECT coalesce(min(${column}), 1) AS low FROM ${from};`;

export const gold = (from: string) => `CREATE MATERIALIZED VIEW gold AS SELECT id, amount FROM ${from};`;

export const silver = (rule: string, table = 'silver', from = 'bronze') =>
  `CREATE STREAMING TABLE ${table} (CONSTRAINT ok EXPECT ${rule}) AS SELECT * FROM STREAM(${from});`;

export function example({ pipelines, jobs, ...rest }: Partial<ProjectSpec> = {}): ProjectSpec {
  return {
    pipelines: { ingest: loader('bronze'), validate: lowest('bronze'), publish: gold('bronze'), ...pipelines },
    jobs: { nightly: 'ingest > validate > publish', ...jobs },
    ...rest,
  };
}

export const withSilver = (rule: string, pipelines = {}) =>
  example({ pipelines: { validate: silver(rule), publish: gold('silver'), ...pipelines } });

/** Deploys the project, and runs it once on one good row. */
export async function goodNight(world: World, project: ProjectSpec) {
  const deployed = await world.deploy(project);
  world.deliver('1', [[1, 10]]);
  await world.api.runGreen('nightly');
  return deployed;
}

export async function badNight(world: World, request = {}) {
  world.deliver('2', [[2, -5]]);
  return expectRejected(await world.api.run('nightly', request));
}

export function expectRejected(run) {
  expect(outcomes(run)).toMatchObject({ validate: 'validation_failed', publish: 'UPSTREAM_FAILED' });
  return run;
}

export const errorOf = (run, task: string) => taskOf(run, task).error;

export const amounts = (world: World, table = 'gold') => world.api.values(table, 'amount');

export const retract = (world: World, table: string, file: string) =>
  world.api.ok('POST', `/tables/${table}/retract`, { file, reason: 'A bad delivery' });

export const waive = (rule: string, rows: 'accept' | 'quarantine') => ({ waive: [{ rule, rows }], reason: 'Known' });
