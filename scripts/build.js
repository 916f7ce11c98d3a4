// Bundles our own code into dist/. Packages stay outside, and each command loads only the chunks that it needs.
import { chmod, readFile, rm, writeFile } from 'node:fs/promises';
import { URL } from 'node:url';
import { build } from 'esbuild';
import openapiTypes, { astToString } from 'openapi-typescript';
import ts from 'typescript';
import { build as buildPage } from 'vite';

const AUTHORING = 'libs/authoring/src/index.ts';

await rm('dist', { recursive: true, force: true });
await build({
  entryPoints: {
    cli: 'apps/cli/src/main.ts',
    api: 'apps/api/src/main.ts',
    worker: 'apps/worker/src/main.ts',
    demo: 'examples/demo.ts',
    history: 'examples/bank.history.ts',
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

// A test keeps the document in step with the routes, so the console's client is typed by what the server does.
const types = await openapiTypes(new URL('../docs/openapi.json', import.meta.url), {
  defaultNonNullable: false,
  silent: true,
});
await writeFile('apps/console/src/api/schema.d.ts', astToString(types));
await buildPage({ configFile: 'apps/console/vite.config.js' });
