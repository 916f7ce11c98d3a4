import { AttemptRunner } from '@tidegate/runs';
import { beforeEach, describe, expect, it } from 'vitest';
import { eventually, outcomes, taskOf } from '../support/api.js';
import { command } from '../support/command.js';
import { connectTo } from '../support/postgres.setups.js';
import { createDatabase, hasServers } from '../support/project.folder.js';
import { startRelay } from '../support/relay.js';
import { useWorld } from '../support/world.js';

describe.skipIf(!hasServers)("an export's commit", () => {
  const world = useWorld('servers');
  let url: string;
  let target: Awaited<ReturnType<typeof connectTo>>;
  beforeEach(async () => {
    url = await createDatabase('template0');
    target = await connectTo(url);
    await target.query("CREATE TABLE report (x text); INSERT INTO report VALUES ('old')");
  });

  const deploy = ({ postgres = url, query = "SELECT 'new' AS x" } = {}) => {
    const out = { export: { table: 't', connection: 'app', to: 'report' }, depends_on: ['p'], timeout: '1h' };
    return world.deploy({
      pipelines: { p: `CREATE MATERIALIZED VIEW t AS ${query}` },
      jobs: { job: { tasks: { p: { pipeline: 'p' }, out } } },
      extra: { connections: { app: { postgres } } },
    });
  };
  const cancel = ({ id }) => world.api.ok('POST', `/runs/${id}/cancel`, {});

  /** Waits until this many sessions of the client's database wait for a lock. */
  const blocked = (client: typeof target, count: number) =>
    eventually(async () => {
      await client.query('SELECT pg_stat_clear_snapshot()');
      const waiting = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
      expect((await client.rows(waiting)).length).toBeGreaterThanOrEqual(count);
    });

  /** The target's rows, once the export has let go of the table. */
  async function finalRows() {
    await eventually(() => expect(world.server.get(AttemptRunner).isIdle).toBe(true));
    await target.query('BEGIN; LOCK TABLE report; COMMIT');
    return (await target.rows('TABLE report')).flat();
  }

  /** Starts the job, and holds its export in a deferred trigger, which is the last thing before the commit. */
  async function startHeldExport() {
    await target.query(`
      CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END $$;
      CREATE CONSTRAINT TRIGGER wait AFTER INSERT ON report INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION wait();
      SELECT pg_advisory_lock(1)`);
    await deploy();
    const run = await world.api.start('job');
    await blocked(target, 1);
    return { run, release: () => target.query('SELECT pg_advisory_unlock(1)') };
  }

  /** Locks the export's attempt, so that its worker can't learn of its end before it is ready to commit. */
  async function lockAttempt() {
    const own = await connectTo(world.folder.env.TIDEGATE_DATABASE_URL!);
    await own.query("BEGIN; SELECT FROM attempts WHERE task = 'out' FOR NO KEY UPDATE");
    return own;
  }

  it('does not happen after a cancel, though the target is still running its triggers', async () => {
    const { run, release } = await startHeldExport();
    expect(outcomes(await cancel(run)).out).toBe('CANCELED');
    await release();
    expect(await finalRows()).toEqual(['old']);
  });

  it('does not happen after a cancel that the worker has not heard of', async () => {
    const { run, release } = await startHeldExport();
    const own = await lockAttempt();
    const canceled = cancel(run);
    await blocked(own, 1);
    await release();
    await blocked(own, 2);
    await own.query('COMMIT');
    expect(outcomes(await canceled).out).toBe('CANCELED');
    expect(await finalRows()).toEqual(['old']);
  });

  it('does not happen after a timeout that the worker has not heard of', async () => {
    const { run, release } = await startHeldExport();
    const own = await lockAttempt();
    await release();
    await blocked(own, 1);
    await own.query("UPDATE attempts SET timeout_at = started_at WHERE task = 'out'; COMMIT");
    expect(outcomes(await world.api.finished(run)).out).toBe('TIMED_OUT');
    expect(await finalRows()).toEqual(['old']);
  });

  it('makes the task a success where a cancel comes too late to stop it', async () => {
    const relay = await startRelay(url);
    await deploy({ postgres: relay.url });
    const held = relay.hold('COMMIT\0');
    const run = await world.api.start('job');
    const commit = await held;
    const canceled = cancel(run);
    await blocked(await connectTo(world.folder.env.TIDEGATE_DATABASE_URL!), 1);
    commit.pass();
    expect(taskOf(await canceled, 'out')).toMatchObject({ state: 'SUCCESS', flows: [{ rows_written: 1 }] });
    expect(await finalRows()).toEqual(['new']);
  });

  it('is said to be in doubt where its answer is lost', async () => {
    const relay = await startRelay(url);
    await deploy({ postgres: relay.url });
    const held = relay.hold('COMMIT\0');
    const run = await world.api.start('job');
    (await held).cut();
    expect(taskOf(await world.api.finished(run), 'out').error.message).toContain('either its old rows or the new ones');
    expect(outcomes(await world.api.repair(run)).out).toBe('SUCCESS');
    expect(await finalRows()).toEqual(['new']);
  });

  it("replaces rows that were committed while it waited, whatever the target's default isolation", async () => {
    await target.query(
      `ALTER DATABASE ${new URL(url).pathname.slice(1)} SET default_transaction_isolation = 'repeatable read'`,
    );
    await deploy();
    await target.query("BEGIN; INSERT INTO report VALUES ('meanwhile')");
    const run = await world.api.start('job');
    await blocked(target, 1);
    await target.query('COMMIT');
    await world.api.finished(run);
    expect(await finalRows()).toEqual(['new']);
  });

  it.each([
    [0, '0 rows written'],
    [2, '2 rows written'],
  ])('is reported with its count, for %i rows', async (count, text) => {
    await deploy({ query: `SELECT 'new' AS x FROM range(${count})` });
    const run = await world.api.runGreen('job');
    expect(taskOf(run, 'out').flows).toMatchObject([{ rows_written: count }]);
    expect((await command(world, 'runs', run.id)).text).toContain(`app:report: ${text}`);
    // Once as it happens, and once in the summary.
    expect((await command(world, 'run', 'job')).text.split(`app:report: ${text}`)).toHaveLength(3);
    expect(await finalRows()).toHaveLength(count);
  });
});
