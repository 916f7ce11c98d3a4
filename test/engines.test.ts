import { describe, expect, it } from 'vitest';
import { engineContract } from './support/engine.contract.js';
import { hasServers } from './support/project.folder.js';
import { copies, loads, projectFiles } from './support/projects.js';
import { useWorld } from './support/world.js';

// `npm run test:spark` holds Spark to the same contract.
describe('the engine contract, on DuckDB', () => {
  const world = useWorld(hasServers ? 'servers' : 'embedded');
  engineContract(world, 'duckdb', (spec) => world.deploy(spec));

  const cluster = { spark: 'hive2://etl@127.0.0.1:1' };
  const problems = async (sql: string, settings = {}, connections: object = { cluster }) => {
    const files = projectFiles({
      pipelines: { p: sql },
      settings: { p: { engine: 'spark', ...settings } },
      extra: { connections },
    });
    const { status, body } = await world.api.request('PUT', '/projects/test', { files });
    return status < 300 ? 'accepted' : JSON.stringify(body);
  };

  it.each([
    ["reflect('java.lang.System', 'getenv')", 'function reflect'],
    ["java_method('java.lang.System', 'getenv')", 'function java_method'],
    ["try_reflect('java.lang.System', 'getenv')", 'function try_reflect'],
    ["from_protobuf(binary('a'), 'M', '/etc/passwd')", 'function from_protobuf'],
    ["from_xml('<a/>', 'a INT', map('rowValidationXSDPath', '/etc/passwd'))", 'function from_xml'],
    ["identifier('reflect')", 'function identifier'],
    ['default.my_udf(1)', 'function default.my_udf'],
    ["duckdb.reverse('a')", 'duckdb.reverse is not supported with engine: spark'],
    ['* FROM avro.`/etc`', 'is not a table name'],
    ['* FROM system.runs', 'A system table is not supported'],
    ["* FROM read_files('in', format => 'csv', skipRows => 2)", 'The option skipRows'],
    ["* FROM read_files('in', format => 'json')", 'JSON without a schema'],
    ['id, skewness(id) AS s FROM range(3)', 'Add id to GROUP BY'],
    ['xxhash64(id) AS h, soundex(string(id)) AS s FROM range(3)', 'accepted'],
  ])('checks SELECT %s for Spark, with no cluster', async (select, expected) => {
    expect(await problems(`CREATE MATERIALIZED VIEW v AS SELECT ${select}`)).toContain(expected);
  });

  it('says what is wrong with the choice of an engine', async () => {
    const sql = copies('v', 'range(1)');
    expect(await problems(sql, {}, {})).toContain('no connection leads to Spark');
    expect(await problems(sql, {}, { cluster, other: cluster })).toContain('could run on cluster and other');
    expect(await problems(sql, { connection: 'clustr' })).toContain('Did you mean');
    expect(await problems(sql, {}, { cluster: { spark: 'hive2://etl:hunter2@127.0.0.1' } })).toContain(
      'must not hold a password',
    );
    expect(await problems(copies('v', '(SELECT sentences(1) AS h)'), { engine: 'duckdb' })).toContain(
      'A pipeline with engine: spark can call it',
    );
    expect(
      await problems(
        `${loads('b')} CREATE STREAMING TABLE s AS SELECT hll_sketch_agg(id) AS k FROM STREAM(b) WITH (skipChangeCommits)`,
      ),
    ).toContain('An aggregate over a stream');
  });
});
