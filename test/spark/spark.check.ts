import { readdirSync } from 'node:fs';
import { afterEach, beforeEach, describe, expect, it } from 'vitest';
import { attemptCounts, flowOf, taskOf } from '../support/api.js';
import { engineContract } from '../support/engine.contract.js';
import { changeThePast, ERASED } from '../support/past.story.js';
import { printed } from '../support/private.servers.js';
import { hasShared, isShortRun, ProjectFolder } from '../support/project.folder.js';
import { copies, loads, type ProjectSpec } from '../support/projects.js';
import { filesWith } from '../support/stored.bytes.js';
import { takeTaxiSteps, writeTaxiProject } from '../support/taxi.js';
import { useWorld } from '../support/world.js';
import { sparkAnswers } from './answers.js';
import { sparkDifferences } from './differences.js';
import { useCluster } from './shared.cluster.js';
import { sparkSources } from './sources.js';

const spark = useCluster();
const { cluster } = spark;

const onSpark = (pipelines: string[], connection = {}) => ({
  pipelines: Object.fromEntries(pipelines.map((name) => [name, { engine: 'spark' }])),
  connections: { cluster: { ...spark.connection(), ...connection } },
});

/** Resolves once the Thrift server has logged this. */
const logged = (pattern: RegExp) => printed(cluster.server, pattern);

describe.skipIf(isShortRun)("Spark's answers, on Spark", () => sparkAnswers(spark));

describe('a pipeline on Spark', () => {
  const world = useWorld('servers', {}, { ...spark.env, TIDEGATE_SECRET_WRONG: 'guess' });
  const deploy = (spec: ProjectSpec, connection?: object) => {
    const { pipelines, connections } = onSpark(Object.keys(spec.pipelines), connection);
    return world.deploy({
      ...spec,
      settings: { ...pipelines, ...spec.settings },
      extra: { ...spec.extra, connections },
    });
  };
  engineContract(world, 'spark', deploy);
  sparkDifferences(world, deploy);
  sparkSources(world, deploy);

  // This cluster shares all of the worker's disk. A real one sees only the lake and the data roots.
  const writtenOutsideLake = () =>
    cluster.written.filter((folder) => !folder.startsWith(world.folder.file('.tidegate/lake')));
  beforeEach(() => void cluster.written.splice(0));
  afterEach(() => expect.soft(writtenOutsideLake()).toEqual([]));

  it('has Spark write its files into the lake', async () => {
    await deploy({ pipelines: { p: copies('t', 'range(1)') }, jobs: { job: 'p' } });
    await world.api.runGreen('job');
    expect(cluster.written).toContainEqual(expect.stringContaining('.tidegate/lake/main/'));
  });

  it.skipIf(isShortRun)('has its past changed as on DuckDB', async () => {
    await changeThePast({ api: world.api, deploy, put: (name, text) => world.folder.write({ [`in/${name}`]: text }) });
    expect(await filesWith(world.folder.file('.tidegate'), ERASED)).toEqual([]);
  });

  const endless = copies('t', '(SELECT sum(crc32(binary(string(id)))) AS n FROM range(1000000000000))');
  const lakeFiles = () =>
    (readdirSync(world.folder.file('.tidegate/lake/main'), { recursive: true }) as string[]).filter((name) =>
      name.includes('.parquet'),
    );

  it.each(['CANCELED', 'TIMED_OUT'])("stops Spark's job when its attempt is %s", async (state) => {
    const tasks = { p: { pipeline: 'p', timeout: state === 'TIMED_OUT' ? '10s' : '1h' } };
    await deploy({ pipelines: { p: endless, q: copies('u', 'range(1)') }, jobs: { job: { tasks }, next: 'q' } });
    const [working, killed] = [logged(/Starting task 1\.0/), logged(/TaskKilled/)];
    const run = await world.api.start('job');
    await working;
    if (state === 'CANCELED') await world.api.ok('POST', `/runs/${run.id}/cancel`, {});
    expect(taskOf(await world.api.finished(run), 'p').attempts).toMatchObject([
      { state, spark_application_id: expect.stringMatching(/^app-/) },
    ]);
    await killed;
    // The endless job had both cores of the cluster.
    await world.api.runGreen('next');
  });

  it('accounts for each row although a worker of the cluster dies in mid-batch', async () => {
    const rows =
      '(SELECT id, count(*) AS n, max(sha2(repeat(string(id), 200), 512)) AS h FROM range(300000) GROUP BY id)';
    await deploy({
      pipelines: { p: copies('t', rows, '(CONSTRAINT lot EXPECT (rand() < 0.5) ON VIOLATION DROP ROW)') },
      jobs: { job: 'p' },
    });
    // Once the first stage has ended, so that what the worker had shuffled is lost with it.
    const [working, lost] = [
      logged(/ShuffleMapStage \d+ [^\n]* finished[^]*Starting task/),
      logged(/Lost executor|Executor lost/),
    ];
    const started = await world.api.start('job');
    await working;
    cluster.kill(cluster.workers.shift()!);
    await lost;
    const run = await world.api.finished(started);
    const { rows_written, rows_dropped, expectations } = flowOf(run, 't');
    expect([run.state, attemptCounts(run), expectations[0].failed]).toEqual(['SUCCESS', { p: 1 }, rows_dropped]);
    const both = 'SELECT id, 1 AS kept FROM t UNION ALL SELECT id, 0 FROM quarantine(t)';
    expect(await world.api.rows(`SELECT count(*), count(DISTINCT id), sum(kept) FROM (${both})`)).toEqual([
      [300_000, 300_000, rows_written],
    ]);
    await cluster.addWorker();
  });

  it('fails with no file left when the cluster is lost, and succeeds once it is back', async () => {
    await deploy({
      pipelines: { p: loads('t') },
      jobs: { job: { tasks: { p: { pipeline: 'p', retries: 1, retry_delay: '1s' } } } },
    });
    world.deliver('a', [[1, 1]]);
    const writing = logged(/INSERT OVERWRITE DIRECTORY '[^']*part-/);
    const started = await world.api.start('job');
    await writing;
    cluster.kill(cluster.server);
    const failed = await world.api.finished(started);
    expect(taskOf(failed, 'p').attempts.map(({ error }) => error.code)).toEqual([
      'spark_unavailable',
      'connection_failed',
    ]);
    expect([lakeFiles(), (await world.api.ok('GET', '/tables')).items]).toEqual([[], []]);
    await cluster.startServer();
    expect([(await world.api.repair(failed)).state, await world.api.values('t')]).toEqual(['SUCCESS', [1]]);
  });
});

describe.skipIf(!hasShared || isShortRun)('the taxi project', () => {
  const all = ['ingest', 'validate', 'publish'];
  it.each([
    ['all pipelines', all, false] as const,
    ['only publish', ['publish'], false],
    ['all pipelines, and a worker killed in mid-batch,', all, true],
  ])('gives its figures with %s on Spark', async (_, pipelines, kills) => {
    const folder = await ProjectFolder.create('embedded', spark.env);
    writeTaxiProject(folder, onSpark(pipelines));
    await folder.start('serve');

    const killed =
      kills &&
      logged(/INSERT OVERWRITE DIRECTORY '[^']*silver_trips[^]*Starting task/).then(() => {
        cluster.kill(cluster.workers.shift()!);
        return logged(/Lost executor|Executor lost/);
      });
    const { tasks } = await takeTaxiSteps(folder);
    await killed;
    expect(tasks.filter(({ attempts }) => attempts.at(-1).engine === 'spark').map(({ key }) => key)).toEqual(pipelines);
  });
});

it('listens on loopback only', () => {
  expect(new Set(cluster.listening())).toEqual(new Set(['0100007F']));
});
