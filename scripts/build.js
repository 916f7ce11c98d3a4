// Builds the package into dist/: the command, the console and the demo. Each command loads only the chunks that it needs.
import { chmod, copyFile, readFile, rm, writeFile } from 'node:fs/promises';
import { URL } from 'node:url';
import { build } from 'esbuild';
import openapiTypes, { astToString } from 'openapi-typescript';
import ts from 'typescript';
import { build as buildPage } from 'vite';
import { billOfMaterials, licensesOf, packagesOf } from './bundled.js';
import { decoratorMetadata } from './decorators.js';

const AUTHORING = 'libs/authoring/src/index.ts';
const CLIENT = 'libs/client/src/index.ts';
/**
 * The dependencies that are left out of the bundle, since they have native code, find files beside their own, or are
 * loaded only when they are needed. All others are bundled: their many small files would double a command's start.
 */
const NOT_BUNDLED = [
  '@aws-sdk/client-s3',
  '@aws-sdk/lib-storage',
  '@duckdb/node-api',
  '@electric-sql/pglite',
  'commander',
  'esbuild',
  'hive-driver',
  'ioredis',
  'jschardet',
  'nodemailer',
  'open',
  'pg',
  'pg-copy-streams',
  'reflect-metadata',
  'string-width',
  'swagger-ui-dist',
];
/** What the frameworks would load for features that we don't use. */
const NEVER_LOADED = [
  '@nestjs/microservices',
  '@nestjs/websockets',
  '@fastify/static',
  'class-validator',
  'class-transformer',
  'expo-sqlite',
  'msgpackr-extract',
  '@valkey/valkey-glide',
];

await rm('dist', { recursive: true, force: true });
const manifest = JSON.parse(await readFile('package.json', 'utf8'));
const { metafile } = await build({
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
  external: [...NOT_BUNDLED, ...NEVER_LOADED],
  plugins: [decoratorMetadata],
  banner: {
    js: "import { createRequire as newRequire } from 'node:module'; const require = newRequire(import.meta.url);",
  },
  metafile: true,
  legalComments: 'none',
  minifyWhitespace: true,
  lineLimit: 160,
  keepNames: true,
  logLevel: 'warning',
});
const serverPackages = await packagesOf(Object.keys(metafile.inputs));
await writeFile('dist/licenses.md', await licensesOf(serverPackages));
const declarationsOf = async (file) => ts.transpileDeclaration(await readFile(file, 'utf8'), {}).outputText;
await writeFile('dist/index.d.ts', await declarationsOf(AUTHORING));

// The client is built by itself, so that it loads nothing of the server, and runs wherever there is a `fetch`.
await build({ entryPoints: [CLIENT], outfile: 'dist/client.js', format: 'esm', target: 'es2022', logLevel: 'warning' });
await writeFile('dist/client.d.ts', await declarationsOf(CLIENT));
await copyFile('apps/cli/launcher.cjs', 'dist/tidegate.cjs');
for (const program of ['cli.js', 'tidegate.cjs']) await chmod(`dist/${program}`, 0o755);

// A test keeps the document in step with the routes, so both clients are typed by what the server does.
const types = await openapiTypes(new URL('../docs/openapi.json', import.meta.url), {
  defaultNonNullable: false,
  silent: true,
});
for (const folder of ['apps/console/src/api', 'libs/client/src', 'dist'])
  await writeFile(`${folder}/schema.d.ts`, astToString(types));
const { output } = await buildPage({ configFile: 'apps/console/vite.config.js' });

const consolePackages = await packagesOf(output.flatMap((file) => file.moduleIds ?? []));
const bill = billOfMaterials(manifest, [...serverPackages, ...consolePackages]);
await writeFile('dist/sbom.cdx.json', `${JSON.stringify(bill, null, 2)}\n`);
