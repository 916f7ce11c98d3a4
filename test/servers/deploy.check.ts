// No container is built or started. The manifests are checked as documents, and their commands run as processes.
import { execFileSync, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { Deployment } from 'kubernetes-models/apps/v1';
import { PodDisruptionBudget } from 'kubernetes-models/policy/v1';
import { ConfigMap, Service } from 'kubernetes-models/v1';
import { beforeAll, expect, it, onTestFinished } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { Api, eventually } from '../support/api.js';
import { freePort } from '../support/free.port.js';
import { ProjectFolder } from '../support/project.folder.js';
import { medallion, projectFiles, tasksOf } from '../support/projects.js';
import { logLines } from '../support/receivers.js';
import { startS3 } from '../support/s3.server.js';
import { startWorld } from '../support/world.js';

const read = (file: string) => readFileSync(file, 'utf8');
const [dockerfile, compose] = [read('deploy/Dockerfile'), parse(read('docker-compose.yml'), { merge: true })];
const manifests = parseAllDocuments(read('deploy/kubernetes.yml')).map((document) => document.toJS());
const deployments = manifests.filter(({ kind }) => kind === 'Deployment');
const TOKEN = 'the-admin-token';

beforeAll(() => {
  expect(dockerfile).toContain('npm run build:apps');
  execFileSync('npm', ['run', 'build:apps']);
});

/** Runs a container's command, with the image's paths and port turned into this test's. */
async function runAsProcess(folder: ProjectFolder, [node, script, ...args]: any[], env: Record<string, string>) {
  const port = String(await freePort());
  expect([node, env.TIDEGATE_HOST]).toEqual(['node', '0.0.0.0']);
  const child = folder.spawn(
    script.replace('/app/', ''),
    args.map((arg) => arg.replace('7433', port)),
    { ...env, TIDEGATE_HOST: '127.0.0.1', TIDEGATE_PORT: port },
  );
  let output = '';
  child.stderr.on('data', (text) => (output += text));
  return { child, port, url: `http://127.0.0.1:${port}`, output: () => output };
}

async function expectNightAndCleanStop(processes: Awaited<ReturnType<typeof runAsProcess>>[]) {
  const api = new Api(processes[0]!.url, TOKEN);
  await api.ok('PUT', '/projects/test', { files: projectFiles(medallion()) });
  const { id } = await api.runGreen('nightly');
  expect([await api.values('gold'), (await api.ok('GET', '/workers')).items.length]).toEqual([[1], 2]);
  expect((await api.ok('GET', '/doctor')).items.filter(({ state }) => state === 'failed')).toEqual([]);
  const exits = processes.map(({ child }) => once(child, 'close'));
  for (const { child } of processes) child.kill('SIGTERM');
  expect(await Promise.all(exits)).toEqual(processes.map(() => [0, null]));
  expect(processes.flatMap(({ output }) => logLines(output()))).toContainEqual(
    expect.objectContaining({ run_id: id, task: 'publish', state: 'SUCCESS' }),
  );
}

it("has manifests that fit Kubernetes's schemas, with limits, no root, and time to hand work back", () => {
  for (const manifest of manifests)
    new { ConfigMap, Deployment, PodDisruptionBudget, Service }[manifest.kind](manifest).validate();
  for (const { spec } of deployments) {
    expect(spec.template.metadata.labels).toMatchObject(spec.selector.matchLabels);
    const { containers, securityContext, terminationGracePeriodSeconds } = spec.template.spec;
    expect([securityContext.runAsNonRoot, containers[0].resources.limits.memory]).toEqual([true, expect.any(String)]);
    expect(terminationGracePeriodSeconds).toBeGreaterThan(Number(manifests[0].data.TIDEGATE_STOP_SECONDS));
  }
  expect(dockerfile).toMatch(/^USER [1-9]\d*:/m);
});

it("runs a night on the manifests' commands and settings, and answers their probes", async () => {
  const s3 = await startS3();
  onTestFinished(s3.stop);
  await s3.put('in/a.csv', 'id,amount\n1,1\n');
  const folder = await ProjectFolder.create('servers');
  const env = { ...manifests[0].data, ...s3.env, TIDEGATE_ADMIN_TOKEN: TOKEN };
  for (const name of ['TIDEGATE_LAKE', 'TIDEGATE_DATA_ROOTS']) env[name] = env[name].replace('my-', '');
  const processes: any[] = [];
  for (const { spec } of deployments) {
    const [{ command, args, startupProbe, readinessProbe, livenessProbe, ports }] = spec.template.spec.containers;
    for (let replica = 0; replica < spec.replicas; replica++) {
      const started = await runAsProcess(folder, [...command, ...args], env);
      processes.push(started);
      for (const { httpGet } of [startupProbe, readinessProbe, livenessProbe]) {
        expect(ports).toContainEqual({ name: httpGet.port, containerPort: 7433 });
        await eventually(async () => expect((await fetch(started.url + httpGet.path)).status).toBe(200));
      }
    }
  }
  await expectNightAndCleanStop(processes);
  // The image's root file system is read-only.
  expect(readdirSync(folder.path)).toEqual([]);
});

it("serves with the image's own command, and a worker that can't start says why in one line", async () => {
  const [entrypoint, command] = ['ENTRYPOINT', 'CMD'].map((key) =>
    JSON.parse(new RegExp(`^${key} (.*)`, 'm').exec(dockerfile)![1]!),
  );
  const folder = await ProjectFolder.create('servers');
  const { url } = await runAsProcess(folder, [...entrypoint, ...command], { TIDEGATE_HOST: '0.0.0.0' });
  await eventually(async () => expect((await fetch(`${url}/readyz`)).status).toBe(200));

  const worker = await runAsProcess(folder, compose.services.worker.entrypoint, {
    TIDEGATE_HOST: '0.0.0.0',
    TIDEGATE_POOLS: '!',
  });
  expect(await once(worker.child, 'close')).toEqual([1, null]);
  expect(logLines(worker.output())).toEqual([expect.objectContaining({ level: 'error', code: 'invalid_setting' })]);
});

it('lets secrets into the compose stack but not into its image, and gives each service time to start', () => {
  for (const { env_file } of [compose.services.api, compose.services.worker])
    expect(env_file).toEqual([{ path: 'tidegate.env', required: false }]);
  for (const file of ['.gitignore', '.dockerignore']) expect(read(file).split('\n')).toContain('tidegate.env');
  for (const { healthcheck } of Object.values<any>(compose.services))
    expect(healthcheck.start_period).toMatch(/^\d+[sm]$/);
});

it("runs a night on the compose stack's commands and settings, and passes its health check", async () => {
  const folder = await ProjectFolder.create('servers');
  folder.write({ 'data/in/a.csv': 'id,amount\n1,1\n' });
  const processes: any[] = [];
  for (const { entrypoint, command, environment, healthcheck } of [
    compose.services.api,
    compose.services.worker,
    compose.services.worker,
  ]) {
    const places = {
      TIDEGATE_LAKE: folder.file(environment.TIDEGATE_LAKE),
      TIDEGATE_DATA_ROOTS: folder.file(environment.TIDEGATE_DATA_ROOTS),
    };
    const started = await runAsProcess(folder, [...entrypoint, ...command], {
      ...environment,
      ...folder.env,
      ...places,
      TIDEGATE_ADMIN_TOKEN: TOKEN,
    });
    processes.push(started);
    const check = healthcheck.test.slice(2).map((arg) => arg.replace('7433', started.port));
    await eventually(() => expect(spawnSync(process.execPath, check).status).toBe(0));
  }
  await expectNightAndCleanStop(processes);
});

it('has metrics and alert rules that Prometheus takes, and the rules name only metrics that there are', async () => {
  const world = await startWorld(await ProjectFolder.create('servers'));
  const nightly = { tasks: tasksOf('ingest > validate'), alerts: [{ events: ['run_failed'], to: ['dead'] }] };
  const stuck = { pool: 'absent', tasks: { wait: { condition: 'true' } } };
  await world.deploy(
    medallion({ jobs: { nightly, stuck }, extra: { destinations: { dead: { webhook: '${secret.UNSET}' } } } }),
  );
  world.deliver('a', [[1, -1]]);
  await world.api.run('nightly');
  await world.api.start('stuck');
  const text = await (
    await fetch(`${world.api.url}/metrics`, { headers: { authorization: `Bearer ${world.api.token}` } })
  ).text();
  execFileSync('promtool', ['check', 'metrics'], { input: text });
  execFileSync('promtool', ['test', 'rules', 'test/servers/alert-rules.yml']);
  for (const name of read('deploy/prometheus-rules.yml').match(/tidegate_\w+/g)!)
    expect(text).toContain(`# TYPE ${name} gauge`);
});
