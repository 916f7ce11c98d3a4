import { defineConfig } from 'vitest/config';
import config from '../vitest.config.js';

/** The suites that take minutes, or need more programs, and so are not part of `npm test`. */
export default defineConfig({
  ...config,
  test: {
    ...config.test,
    include: ['test/*/*.check.ts'],
    maxWorkers: 1,
    testTimeout: 600_000,
    env: { AWS_EC2_METADATA_DISABLED: 'true' },
  },
});
