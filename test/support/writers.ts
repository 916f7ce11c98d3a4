import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import path from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { quoteText } from '@tidegate/sql';
import { inject } from 'vitest';
import type { World } from './world.js';

// Source files, written by the programs that users write them with.

/** Writes the rows of a query in DuckDB's SQL as a Parquet file of the project. */
export async function writeParquet({ folder }: World, name: string, select: string): Promise<void> {
  mkdirSync(path.dirname(folder.file(name)), { recursive: true });
  const instance = await DuckDBInstance.create();
  await (await instance.connect()).run(`COPY (${select}) TO ${quoteText(folder.file(name))} (FORMAT parquet)`);
  instance.closeSync();
}

export const hasPython = inject('deltaPython') !== null;

/** Runs Python in a folder, and gives what it prints. It ends at once, since delta-rs can hang while it shuts down. */
export function python(cwd: string, script: string, env: Record<string, string> = {}): string {
  const lines = script.split('\n').filter((line) => line.trim() !== '');
  const indent = Math.min(...lines.map((line) => line.search(/\S/)));
  const code = [...lines.map((line) => line.slice(indent)), 'import os, sys', 'sys.stdout.flush()', 'os._exit(0)'];
  return execFileSync(inject('deltaPython')!, ['-c', code.join('\n')], { cwd, env, encoding: 'utf8' });
}

/** The answer to a query: its columns with their types and its rows, or else its error. */
export async function answerTo({ api }: World, sql: string) {
  const { columns, rows, code, detail } = (await api.request('POST', '/query', { sql })).body;
  if (code) return { code, detail };
  return { types: columns.map(({ name, type }) => `${name} ${type}`).join(', '), rows };
}

/** The error of a run's first failed task. */
export const errorOf = (run) => run.tasks.find(({ state }) => state === 'FAILED')?.error;
