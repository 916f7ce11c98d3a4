// Bundles our own code into dist/. Packages stay outside, and each command loads only the chunks that it needs.
import { chmod, rm } from 'node:fs/promises';
import { build } from 'esbuild';

await rm('dist', { recursive: true, force: true });
await build({
  entryPoints: {
    cli: 'apps/cli/src/main.ts',
    api: 'apps/api/src/main.ts',
    worker: 'apps/worker/src/main.ts',
    demo: 'examples/demo.ts',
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
await chmod('dist/cli.js', 0o755);
