import { createServer } from 'node:http';
import { readSettings } from '@tidegate/core';
import { Scheduler } from '@tidegate/schedules';
import { describe, expect, it } from 'vitest';
import { Api, eventually } from '../support/api.js';
import { freePort } from '../support/free.port.js';
import { example, goodNight, withSilver } from '../support/gate.example.js';
import { printed, stop } from '../support/private.servers.js';
import { hasServers, ProjectFolder } from '../support/project.folder.js';
import { projectFiles, tasksOf } from '../support/projects.js';
import { logLines, startReceiver } from '../support/receivers.js';
import { settableClock, startWorld } from '../support/world.js';

const MODE = hasServers ? 'servers' : 'embedded';
const TRACE = '4bf92f3577b34da6a3ce929d0e0e4736';

async function startCollector() {
  const { url, requests } = await startReceiver();
  const spans = () =>
    requests
      .flatMap(({ json }) => json.resourceSpans)
      .flatMap(({ scopeSpans }) => scopeSpans)
      .flatMap((scope) => scope.spans);
  /** The names of the spans from a trace's root down to each of its spans. */
  const paths = (traceId: string) => {
    const own = spans().filter((span) => span.traceId === traceId);
    const pathOf = (span): string[] => {
      const parent = own.find(({ spanId }) => spanId === span.parentSpanId);
      return parent ? [...pathOf(parent), span.name] : [span.name];
    };
    return own.map((span) => pathOf(span).join(' > '));
  };
  return {
    env: { OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json' },
    requests,
    spans,
    paths,
  };
}

it.skipIf(!hasServers)(
  "has one trace from a request through the queue to a worker's flows and commits, in the logs too, with no value of a row",
  async () => {
    const collector = await startCollector();
    const env = {
      ...collector.env,
      OTEL_SERVICE_NAME: 'orchestrator',
      OTEL_EXPORTER_OTLP_HEADERS: 'x-key=abc',
      TIDEGATE_ADMIN_TOKEN: 'admin',
    };
    const folder = await ProjectFolder.create('servers', env);
    const [control, worker] = [await folder.start('serve', '--no-worker'), await folder.start('worker')];
    const logged = printed(worker.child, /Ended nightly.validate.*\n/);
    const api = new Api(control.url, 'admin');
    await api.ok('PUT', '/projects/test', { files: projectFiles(withSilver('(amount > 0) ON VIOLATION FAIL UPDATE')) });
    folder.write({ 'in/1.csv': 'id,amount\n1,-987654\n' });
    const started = await api.request(
      'POST',
      '/jobs/nightly/runs',
      {},
      { traceparent: `00-${TRACE}-00f067aa0ba902b7-01` },
    );
    const run = await api.finished(started.body);
    await api.request('POST', '/query', {
      sql: "SELECT CAST('x' || amount AS INT) FROM bronze WHERE amount = -987654",
    });
    await api.ok('POST', '/tables/bronze/retract', { file: '1.csv', reason: 'Bad' });
    const repaired = await api.repair(run);
    await Promise.all([stop(control.child), stop(worker.child)]);

    const root = 'POST /api/v1/jobs/:name/runs > run nightly';
    expect([run.state, run.trace_id]).toEqual(['FAILED', TRACE]);
    expect(collector.paths(TRACE)).toEqual(
      expect.arrayContaining([
        `${root} > queue ingest`,
        `${root} > task ingest > flow bronze`,
        `${root} > task ingest > commit bronze`,
        `${root} > task validate > flow silver`,
      ]),
    );
    expect(collector.spans().find(({ name, traceId }) => name === 'flow silver' && traceId === TRACE).status).toEqual({
      code: 2,
      message: 'validation_failed',
    });
    expect(collector.paths(repaired.trace_id)).toContain(
      'POST /api/v1/runs/:id/repair > repair nightly > task publish > commit gold',
    );
    const retraction = collector.spans().find(({ name }) => name === 'operation retract');
    expect(collector.paths(retraction.traceId)).toContain(
      'POST /api/v1/tables/:name/retract > operation retract > commit bronze',
    );
    expect(logLines(await logged)).toContainEqual(expect.objectContaining({ task: 'validate', trace_id: TRACE }));

    const sent = collector.requests.map(({ body }) => body).join();
    expect(sent).not.toContain('-987654');
    expect(sent).toContain('orchestrator');
    expect(collector.requests[0]).toMatchObject({ path: '/v1/traces', headers: { 'x-key': 'abc' } });
  },
);

it("begins a trace at a schedule's slot, and keeps a job task's runs and a command in it", async () => {
  const [collector, clock] = [await startCollector(), settableClock()];
  const world = await startWorld(await ProjectFolder.create(MODE, collector.env), { clock, allowCommands: true });
  const inner = { parameters: { x: '' }, tasks: { print: { command: ['printenv', 'TRACEPARENT'] } } };
  await world.deploy({
    pipelines: {},
    jobs: {
      inner,
      outer: { schedule: { cron: '0 1 * * *' }, tasks: { each: { job: 'inner', for_each: { x: [1, 2] } } } },
    },
  });
  await world.server.get(Scheduler).pass();
  clock.advance(3600);
  await world.server.get(Scheduler).pass();
  const run = await world.api.finished((await world.api.ok('GET', '/runs?job=outer')).items[0]);
  const { items } = await world.api.ok('GET', `/runs/${run.tasks[0].items[1].run_id}/tasks/print/logs`);
  await world.server.close();
  expect(collector.paths(run.trace_id).filter((path) => path === 'run outer > run inner > task print')).toHaveLength(2);
  expect(items[0].text).toContain(`00-${run.trace_id}-`);
});

it('sends protobuf by default', async () => {
  const types: unknown[] = [];
  const port = await freePort();
  const server = createServer((request, response) =>
    response.end(void types.push(request.headers['content-type'])),
  ).listen(port, '127.0.0.1');
  const world = await startWorld(
    await ProjectFolder.create(MODE, { OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `http://127.0.0.1:${port}/spans` }),
  );
  await goodNight(world, example());
  await world.server.close();
  await eventually(() => expect(types).toContain('application/x-protobuf'));
  server.close().closeAllConnections();
});

it('runs a night, and ends the command, while the collector and the lineage server never answer', async () => {
  const silent = await startReceiver(() => undefined);
  const env = {
    OTEL_EXPORTER_OTLP_ENDPOINT: silent.url,
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
    OTEL_EXPORTER_OTLP_TIMEOUT: '3600000',
    OPENLINEAGE_URL: silent.url,
  };
  const folder = await ProjectFolder.create('embedded', env);
  folder.write({
    ...projectFiles(example({ jobs: { nightly: { tasks: tasksOf('ingest > validate') } } })),
    'in/1.csv': 'id,amount\n1,1\n',
  });
  expect(await folder.cli(['run', 'nightly'])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('Its trace is'),
  });
  expect(new Set(silent.requests.map(({ path }) => path))).toEqual(new Set(['/v1/traces', '/api/v1/lineage']));
});

describe('the OTEL_ settings', () => {
  const endpoint = { OTEL_EXPORTER_OTLP_ENDPOINT: 'http://collector:4318/' };

  it.each([
    [{}, undefined],
    [{ OTEL_SERVICE_NAME: 'a' }, undefined],
    [{ ...endpoint, OTEL_SDK_DISABLED: 'TRUE' }, undefined],
    [{ ...endpoint, OTEL_TRACES_EXPORTER: 'none' }, undefined],
    [endpoint, 'http://collector:4318/v1/traces'],
    [{ OTEL_TRACES_EXPORTER: 'otlp' }, 'http://localhost:4318/v1/traces'],
  ])('%j lead to %s', (env, url) => {
    const { traces, warnings } = readSettings('.', env);
    expect([traces?.url, warnings]).toEqual([url, []]);
  });

  it('turn traces off, with a warning, where they ask for gRPC', () => {
    expect(readSettings('.', { ...endpoint, OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' })).toMatchObject({
      traces: undefined,
      warnings: [expect.stringContaining('http/protobuf')],
    });
  });
});
