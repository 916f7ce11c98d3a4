import { execFile } from 'node:child_process';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import { type Problem, TidegateError, packageFile } from '@tidegate/core';
import { build, type BuildFailure } from 'esbuild';

const TIMEOUT_MS = 60_000;

/** Runs the file, and writes what it declared, or threw, to the path that is its argument. */
const entry = (file: string) => `
  import { writeFileSync } from 'node:fs';
  import { toSql } from 'tidegate';
  const result = await import(${JSON.stringify(`./${file}`)}).then(
    () => ({ sql: toSql() }),
    (error) => ({ message: String(error?.message ?? error), stack: String(error?.stack) }),
  );
  writeFileSync(process.argv[2], JSON.stringify(result));
  process.exit();`;

const isBuildFailure = (error: unknown): error is BuildFailure => error instanceof Error && 'errors' in error;

function refusal(problems: Problem[]): TidegateError {
  return new TidegateError(
    'typescript_failed',
    problems.map(({ file, message }) => `${file ?? ''}: ${message}`).join(' '),
    { problems },
  );
}

/** The SQL of a pipeline in TypeScript. It is empty for a module that declares no dataset. It runs in a process of its own. */
export async function compilePipeline(folder: string, file: string): Promise<string> {
  const scratch = await mkdtemp(path.join(tmpdir(), 'tidegate-compile-'));
  const [script, output] = [path.join(scratch, 'pipeline.mjs'), path.join(scratch, 'result.json')];
  try {
    await bundle(folder, file, script);
    const options = { cwd: folder, timeout: TIMEOUT_MS, killSignal: 'SIGKILL', maxBuffer: 2 ** 26 } as const;
    const result = await promisify(execFile)(process.execPath, ['--enable-source-maps', script, output], options)
      .then(async ({ stdout, stderr }) => {
        process.stderr.write(stdout + stderr);
        return JSON.parse(await readFile(output, 'utf8')) as { sql: string } | { message: string; stack: string };
      })
      .catch(() => ({
        message: `It exited early, or ran for over ${TIMEOUT_MS / 1000} s. It should only declare datasets.`,
        stack: '',
      }));
    if ('sql' in result) return result.sql;
    const places = result.stack.split(file).map((rest) => /^:(\d+):(\d+)/.exec(rest));
    const [, line = 1, column = 1] = places.find(Boolean) ?? [];
    throw refusal([
      { code: 'typescript_failed', message: result.message, file, line: Number(line), column: Number(column) },
    ]);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

async function bundle(folder: string, file: string, outfile: string): Promise<void> {
  await build({
    stdin: { contents: entry(file), resolveDir: folder },
    absWorkingDir: folder,
    outfile,
    alias: { tidegate: packageFile('dist', 'index.js') },
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
    bundle: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    sourcemap: 'inline',
    logLevel: 'silent',
  }).catch((error: unknown) => {
    if (!isBuildFailure(error)) throw error;
    throw refusal(
      error.errors.map(({ text, location }) => ({
        code: 'typescript_failed',
        message: `${text}.`,
        ...{ file: location?.file ?? file, line: location?.line ?? 1, column: (location?.column ?? 0) + 1 },
      })),
    );
  });
}
