import { defineConfig } from 'vitest/config';
import config from '../vitest.config.js';

export default defineConfig({
  ...config,
  test: {
    ...config.test,
    include: ['bench/*.bench.ts'],
    maxWorkers: 1,
    testTimeout: 3_600_000,
    disableConsoleIntercept: true,
  },
});
