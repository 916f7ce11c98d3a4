import { afterAll, beforeAll } from 'vitest';
import { PASSWORD, SparkCluster } from './cluster.js';

/** One cluster for the tests of a file. */
export function useCluster() {
  const prefix = process.env.TIDEGATE_TEST_SPARK;
  if (!prefix)
    throw new Error(
      'Set TIDEGATE_TEST_SPARK to a conda environment with pyspark and openjdk. See docs/development.md.',
    );
  const cluster = new SparkCluster(prefix);
  beforeAll(() => cluster.start().then(() => undefined), 300_000);
  afterAll(() => cluster.stop());
  return {
    cluster,
    connection: () => ({ spark: `hive2://etl@127.0.0.1:${cluster.port}`, password: '${secret.SPARK}', ca: cluster.ca }),
    env: { TIDEGATE_SECRET_SPARK: PASSWORD },
  };
}
