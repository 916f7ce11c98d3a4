// Bundles our own code into dist/. Packages stay outside, and each command loads only the chunks that it needs.
import { chmod, readFile, rm, writeFile } from 'node:fs/promises';
import { build } from 'esbuild';
import ts from 'typescript';

const AUTHORING = 'libs/authoring/src/index.ts';

await rm('dist', { recursive: true, force: true });
await build({
  entryPoints: {
    cli: 'apps/cli/src/main.ts',
    api: 'apps/api/src/main.ts',
    worker: 'apps/worker/src/main.ts',
    demo: 'examples/demo.ts',
    index: AUTHORING,
  },
  outdir: 'dist',
  chunkNames: 'chunks/[hash]',
  tsconfig: 'tsconfig.base.json',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  packages: 'external',
  keepNames: true,
  logLevel: 'warning',
});
await writeFile('dist/index.d.ts', ts.transpileDeclaration(await readFile(AUTHORING, 'utf8'), {}).outputText);
await chmod('dist/cli.js', 0o755);
