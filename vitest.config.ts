import { defineConfig } from 'vitest/config';

export default defineConfig({
  resolve: { alias: [{ find: /^@tidegate\/(\w+)$/, replacement: `${import.meta.dirname}/libs/$1/src/index.ts` }] },
  test: {
    include: ['{apps,libs,test}/**/*.test.ts'],
    globalSetup: 'test/support/global.setup.ts',
    // Files share their worker's modules, so Nest and PGlite are loaded once for each, not once for each file.
    isolate: false,
    maxWorkers: 2,
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { requireAssertions: true },
  },
});
