// SEED chooses the faults, and FAULTS how many. Timing is the machine's, so a seed repeats their order and no more.
import { spawnSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { expect, it, onTestFinished, vi } from 'vitest';
import { Api, eventually } from '../support/api.js';
import { startPostgres, startRedis } from '../support/private.servers.js';
import { ProjectFolder } from '../support/project.folder.js';
import { startReceiver } from '../support/receivers.js';
import { Checker, WITNESS } from './checker.js';
import { Member } from './cluster.js';
import { PastChanger } from './past.changer.js';
import { chaosProject, JOBS, seeded, Supplier } from './workload.js';

const [SEED, FAULTS] = [Number(process.env.SEED ?? 1), Number(process.env.FAULTS ?? 24)];
const [TOKEN, SETTLE_MS] = ['chaos', 180_000];

it(
  `keeps its seven promises through ${FAULTS} faults, with the seed ${SEED}`,
  { timeout: FAULTS * 10_000 + 3 * SETTLE_MS },
  async () => {
    const [random, casual] = [seeded(SEED), seeded(-SEED)];
    const postgres = await startPostgres();
    let redis = await startRedis();
    const folder = new ProjectFolder();
    Object.assign(folder.env, {
      TIDEGATE_ADMIN_TOKEN: TOKEN,
      TIDEGATE_LEASE_SECONDS: '2',
      TIDEGATE_STOP_SECONDS: '0',
      TIDEGATE_WORKER_CONCURRENCY: '2',
    });
    const members = ['plane1', 'plane2', 'worker1', 'worker2', 'worker3'].map((name) => new Member(name, folder));
    const pool = new pg.Pool({ connectionString: postgres.url }).on('error', () => undefined);
    const query = async (sql: string, values?: unknown[]) => (await pool.query(sql, values)).rows;
    let isRaging = true;
    onTestFinished(async () => {
      isRaging = false;
      await Promise.all([...members.map((member) => member.retire()), pool.end()]);
      await Promise.all([postgres.stop(), redis.stop()]);
    });
    const ports = { postgres: postgres.port, redis: redis.port };
    await Promise.all(
      members.map((member, index) => member.start(index < 2 ? ['serve', '--no-worker'] : ['worker'], ports)),
    );
    await query(WITNESS);

    const received: any[] = [];
    const hook = await startReceiver((response, number) => {
      if (isRaging && casual(10) === 0) response.statusCode = 500;
      else received.push(hook.requests[number - 1]!.json);
      response.end();
    });
    const api = () => new Api(members[casual(2)]!.url, TOKEN);
    await api().ok('PUT', '/projects/test', { files: chaosProject(hook.url) });
    const began = Date.now();
    const supplier = new Supplier(folder.path, casual);
    const checker = new Checker(folder.file('.tidegate/lake'), supplier.rows);

    const changer = new PastChanger(api, folder.path, casual);
    await changer.start();

    // What users do meanwhile. A request may fail, or never be answered.
    const cancels: { id: string; repairs: number }[] = [];
    const repair = ({ id, job, tasks }) => {
      const waive =
        tasks[0].error?.code === 'validation_failed'
          ? [{ rule: `${job.split('_')[0]}_silver.sane`, rows: 'quarantine' }]
          : [];
      return api().ok('POST', `/runs/${id}/repair`, { waive, reason: 'Chaos' });
    };
    const someRun = async (state: string) =>
      (await api().ok('GET', `/runs?state=${state}&limit=3`)).items.at(-casual(3));
    const deeds = [
      ...Array(4).fill((job: string) => api().start(job)),
      (job: string) => api().start(`${job}_load`),
      (job: string) => api().start(`${job}_report`),
      ...Array(2).fill(async () => repair(await someRun('FAILED'))),
      async () => repair(await someRun('CANCELED')),
      async (job: string) => {
        const { id } = await api().start(job);
        await sleep(casual(400));
        const { state, repairs } = await api().ok('POST', `/runs/${id}/cancel`, {});
        if (state === 'CANCELED') cancels.push({ id, repairs });
      },
      async (job: string) =>
        checker.sight(
          job,
          'gold',
          // As one value, since an answer has only so many rows.
          (await api().rows(`SELECT collect_list(struct(*)) FROM ${job}_gold`))[0][0],
          'in a query',
        ),
      () => casual(5) === 0 && api().ok('POST', '/upkeep', {}),
    ];
    const users = async () => {
      while (isRaging) {
        const job = JOBS[casual(2)]!;
        if (casual(3) === 0) supplier.deliverAny(job);
        Promise.resolve(deeds[casual(deeds.length)](job)).catch(() => undefined);
        await sleep(150);
      }
    };
    const changes = async () => {
      while (isRaging) await changer.playRound();
    };
    const reader = async () => {
      while (isRaging) {
        const [job, layer] = [JOBS[casual(2)]!, ['bronze', 'silver', 'gold'][casual(3)]!];
        checker.sight(
          job,
          layer,
          (await checker.versionsOf(`${job}_${layer}`)).at(-1) ?? [],
          'for a reader of its log',
        );
        await sleep(200);
      }
    };

    const faults: Record<string, (member: Member, ms: number) => unknown> = {
      kill: ({ child }) => child.kill('SIGKILL'),
      stop: ({ child }) => child.kill('SIGTERM'),
      pause: ({ child }, ms) => child.kill('SIGSTOP') && sleep(2 * ms).then(() => child.kill('SIGCONT')),
      async cut({ links }, ms) {
        const link = links[Number(ms % 3 === 0)]!;
        link.cut();
        await sleep(ms % 2 === 0 ? 0 : ms);
        link.isOpen = true;
      },
      // The kernel then refuses writes, or cuts them short, as on a full disk.
      async 'full disk'(_, ms) {
        const limit = (bytes: number | string) =>
          members.map(({ child }) => spawnSync('prlimit', ['--pid', String(child.pid), `--fsize=${bytes}:`]).status);
        expect(limit(ms % 900)).toContain(0);
        await sleep(ms);
        limit('unlimited');
      },
      'restart PostgreSQL': (_, ms) => postgres.restart(ms % 2 === 0 ? 'SIGINT' : 'SIGQUIT', () => sleep(ms / 2)),
      async 'empty Redis'(_, ms) {
        if (ms % 2 === 0) return spawnSync('redis-cli', ['-h', '127.0.0.1', '-p', String(redis.port), 'flushall']);
        await redis.stop();
        redis = await startRedis(redis.port);
      },
    };
    const counts: Record<string, number> = {};
    const storm = async () => {
      const [all, underWay] = [Object.keys(faults), new Map<string, unknown>()];
      for (let deck: string[] = [], dealt = 0; dealt < FAULTS; dealt++) {
        if (deck.length === 0) deck = [...all, 'kill', 'pause', 'cut'];
        const [[kind = ''], member, ms] = [
          deck.splice(random(deck.length), 1),
          members[random(5)]!,
          300 + random(2200),
        ];
        await sleep(500 + random(1500));
        // Faults overlap, but not two of one kind. Each waits a little for an attempt that it can hit.
        await underWay.get(kind);
        await vi
          .waitUntil(
            () =>
              query("SELECT FROM flows WHERE state = 'RUNNING'").then(
                (rows) => rows.length > 0,
                () => false,
              ),
            { timeout: 1500, interval: 15 },
          )
          .catch(() => undefined);
        const busy = await query("SELECT worker FROM attempts WHERE state = 'RUNNING'").catch(() => []);
        const target =
          members.find(({ child }) => ms % 4 > 0 && busy.some(({ worker }) => worker.endsWith(`:${child.pid}`))) ??
          member;
        underWay.set(kind, faults[kind]!(target, ms));
        counts[kind] = (counts[kind] ?? 0) + 1;
      }
      await Promise.all(underWay.values());
    };
    await Promise.all([users(), changes(), reader(), storm().finally(() => (isRaging = false))]);

    // The faults are over. Everything must end by itself, and then the last files are loaded and published.
    const patiently = (check: () => Promise<unknown>) => vi.waitUntil(check, { timeout: SETTLE_MS, interval: 250 });
    const isNone = (sql: string) => async () => (await query(sql)).length === 0;
    await patiently(() => Promise.resolve(members.every(({ isReady }) => isReady))).catch(() => undefined);
    expect(members.filter(({ isReady }) => !isReady).map(({ name, failedStart }) => `${name}: ${failedStart}`)).toEqual(
      [],
    );
    const ended = Date.now();
    for (const job of JOBS) await eventually(() => api().ok('POST', `/jobs/${job}/pause`, {}));
    await patiently(
      isNone('SELECT FROM runs WHERE ended_at IS NULL UNION ALL SELECT FROM backfills WHERE ended_at IS NULL'),
    ).catch(() => undefined);
    await checker.checkAttempts(query, cancels);
    expect([...checker.findings]).toEqual([]);
    for (const job of JOBS) {
      supplier.deliver(job, -supplier.owed(job));
      const run = await api().run(job);
      expect((run.state === 'SUCCESS' ? run : await api().finished(await repair(run))).state).toBe('SUCCESS');
    }
    await patiently(
      isNone(
        "SELECT FROM deliveries WHERE state = 'PENDING' UNION ALL SELECT FROM lake_tables WHERE published_version < version AND NOT dropped",
      ),
    ).catch(() => undefined);

    await changer.check();
    await checker.checkTables((job) => api().values(`quarantine(${job}_silver)`));
    await checker.checkAttempts(query, cancels);
    await checker.checkAlerts(query, received);
    const slots = await checker.checkSlots(query, began, ended);
    const attempts = await query(
      "SELECT coalesce(error ->> 'code', state) AS outcome, count(*)::integer FROM attempts GROUP BY 1 ORDER BY 2 DESC",
    );
    const [totals] = await query(
      'SELECT (SELECT count(*) FROM runs) AS runs, (SELECT sum(repairs) FROM runs) AS repairs, (SELECT count(*) FROM table_versions) AS versions',
    );
    console.log({
      faults: counts,
      changes: changer.counts,
      ...totals,
      slots,
      cancels: cancels.length,
      alerts: received.length,
      attempts: Object.fromEntries(attempts.map(Object.values)),
    });
    expect([...checker.findings, ...members.flatMap(({ crashes }) => crashes)]).toEqual([]);
    expect(await query("SELECT error FROM attempts WHERE error ->> 'code' = 'internal_error'")).toEqual([]);
  },
);
