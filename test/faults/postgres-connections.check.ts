import { randomUUID } from 'node:crypto';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { taskOf } from '../support/api.js';
import {
  AS_ON_SUPABASE,
  connectTo,
  hasPgBouncer,
  startOwnPostgres,
  startPgBouncer,
  startTlsPostgres,
} from '../support/postgres.setups.js';
import { createDatabase, hasServers } from '../support/project.folder.js';
import { useWorld } from '../support/world.js';

describe.skipIf(!hasServers)('PostgreSQL as a source and a target', () => {
  const world = useWorld('servers');

  /** The job `job` makes the view `t` from the query, and exports it to `report`. */
  const deploy = (postgres: string, query = 'SELECT 1 AS x') => {
    const out = { export: { table: 't', connection: 'app', to: 'report' }, depends_on: ['p'] };
    return world.deploy({
      pipelines: { p: `CREATE MATERIALIZED VIEW t AS ${query}` },
      jobs: { job: { tasks: { p: { pipeline: 'p' }, out } } },
      extra: { connections: { app: { postgres } } },
    });
  };
  const errorOf = async (task: string) => taskOf(await world.api.run('job'), task).error;

  it('reads no part of a table for the whole, unless it is told to accept row-level security', async () => {
    const url = await createDatabase('template0');
    const app = await connectTo(url);
    const role = `reader_${randomUUID().slice(0, 8)}`;
    await app.query(`CREATE ROLE ${role} LOGIN; GRANT CREATE ON SCHEMA public TO ${role};
      CREATE TABLE orders AS SELECT generate_series(1, 3) AS id; GRANT SELECT ON orders TO ${role};
      ALTER TABLE orders ENABLE ROW LEVEL SECURITY; CREATE POLICY one ON orders USING (id = 1)`);
    const asReader = Object.assign(new URL(url), { username: role }).href;
    const whole = "SELECT * FROM read_postgres('app', table => 'orders')";

    await deploy(asReader, whole);
    expect(await errorOf('p')).toMatchObject({
      code: 'rows_hidden',
      message: expect.stringMatching(/"orders".*BYPASSRLS.*rowSecurity => true/),
    });
    const streamed = "SELECT * FROM STREAM read_postgres('app', table => 'orders', cursor => 'id')";
    await world.deploy({
      pipelines: { p: `CREATE STREAMING TABLE s AS ${streamed}` },
      jobs: { job: 'p' },
      extra: { connections: { app: { postgres: asReader } } },
    });
    expect((await errorOf('p')).code).toBe('rows_hidden');

    await deploy(asReader, "SELECT * FROM read_postgres('app', table => 'orders', rowSecurity => true)");
    await world.api.runGreen('job');
    expect(await world.api.values('t')).toEqual([1]);

    await app.query(`ALTER ROLE ${role} BYPASSRLS`);
    await deploy(asReader, whole);
    await world.api.runGreen('job');
    expect(await world.api.values('t')).toEqual([1, 2, 3]);
  });

  it.skipIf(!hasPgBouncer)("leaves no setting to a pooler's next client", async () => {
    const pooled = await startPgBouncer(await createDatabase('template0'), { default_pool_size: 1 });
    const other = await connectTo(`${pooled}?application_name=other`);
    await other.query('CREATE TABLE orders AS SELECT 1 AS id');
    const session = () =>
      other.rows("SELECT pg_backend_pid(), interval '1 day'::text, array_agg(setting ORDER BY name) FROM pg_settings");
    const before = await session();

    await deploy(pooled, "SELECT * FROM read_postgres('app', table => 'orders')");
    await world.api.runGreen('job');
    expect(await session()).toEqual(before);
    expect(await other.rows('TABLE report')).toEqual([[1]]);
  });

  it("gives verify-ca and sslrootcert libpq's meaning, and names the ways out of a refused certificate", async () => {
    const { url, admin, certificate, unrelated } = await startTlsPostgres();
    await admin.query('CREATE VIEW own AS SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()');
    const read = async (parameters: string, host = '127.0.0.1') => {
      await deploy(`${url.replace('127.0.0.1', host)}?${parameters}`);
      const sql = "SELECT * FROM read_postgres('app', table => 'own')";
      const { status, body } = await world.api.request('POST', '/query', { sql });
      return status === 200 ? `encrypted: ${body.rows[0][0]}` : `${status} ${body.code}: ${body.detail}`;
    };

    expect(await read(`sslmode=verify-ca&sslrootcert=${certificate}`)).toBe('encrypted: true');
    expect(await read(`sslmode=verify-full&sslrootcert=${certificate}`, 'localhost')).toBe('encrypted: true');
    expect(await read('sslmode=no-verify')).toBe('encrypted: true');
    expect(await read('sslmode=require')).toMatch(/^422 connection_failed.*verify-ca&sslrootcert=FILE.*no-verify/);
    expect(await read(`sslmode=verify-ca&sslrootcert=${unrelated}`)).toMatch(/^422 connection_failed.*self-signed/);
    expect(await read(`sslmode=verify-full&sslrootcert=${certificate}`)).toMatch(/^422.*a name that the certificate/);
    expect(await read('sslmode=verify-ca&sslrootcert=missing.crt')).toMatch(/^422 connection_failed.*missing\.crt/);

    expect(await read('sslrootcert=system', 'localhost')).toMatch(/^422 connection_failed.*self-signed/);
    vi.stubEnv('SSL_CERT_FILE', certificate);
    onTestFinished(() => void vi.unstubAllEnvs());
    expect(await read('sslrootcert=system', 'localhost')).toBe('encrypted: true');
    expect(await read('sslmode=verify-ca&sslrootcert=system')).toMatch(/^422.*a name that the certificate/);
  });

  it('exports to a published table that it made, and names the fix for one that it did not', async () => {
    const url = await createDatabase('template0');
    const app = await connectTo(url);
    await app.query('CREATE PUBLICATION everything FOR ALL TABLES');
    await deploy(url);
    await world.api.runGreen('job');
    await world.api.runGreen('job');

    await app.query('DROP TABLE report; CREATE TABLE report (x integer)');
    const { code, message } = await errorOf('out');
    expect(code).toBe('export_mismatch');
    await app.query(message.split('run: ')[1]);
    await world.api.runGreen('job');
    expect(await app.rows('TABLE report')).toEqual([[1]]);
  });

  it('writes NaN and infinities inside JSON as strings, and leaves texts that look like them alone', async () => {
    const url = await createDatabase('template0');
    const [nan, infinity] = ["CAST('NaN' AS DOUBLE)", "CAST('Infinity' AS FLOAT)"];
    await deploy(
      url,
      String.raw`SELECT named_struct('x', ${nan}, 'NaN', 'a "NaN", \\', 'after', -${infinity}, 'odd', chr(1), 'n', 1.5D) AS s,
        map('k', ${infinity}) AS m, array(array(${nan}, NULL)) AS a, map(${nan}, ${nan}) AS keyed`,
    );
    await world.api.runGreen('job');
    const [[struct, map, array, keyed]] = (await (await connectTo(url)).rows('TABLE report')) as [any[]];
    expect(struct).toEqual({ x: 'NaN', NaN: 'a "NaN", \\', after: '-Infinity', odd: '\u0001', n: 1.5 });
    expect([map, array, Object.values(keyed)]).toEqual([{ k: 'Infinity' }, [['NaN', null]], ['NaN']]);
  });

  it("closes a table that it makes to Supabase's public roles, and keeps a grant that is given later", async () => {
    const { url, admin } = await startOwnPostgres();
    await admin.query(AS_ON_SUPABASE);
    const readers = async () => {
      const canRead = "rolname IN ('anon', 'authenticated') AND has_table_privilege(oid, 'report', 'SELECT')";
      return (await admin.rows(`SELECT rolname FROM pg_roles WHERE ${canRead}`)).flat();
    };
    await deploy(url);
    await world.api.runGreen('job');
    expect(await readers()).toEqual([]);
    await admin.query('GRANT SELECT ON report TO authenticated');
    await world.api.runGreen('job');
    expect(await readers()).toEqual(['authenticated']);
  });
});
