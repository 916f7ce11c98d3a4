import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import path from 'node:path';
import { beforeEach, describe, expect, inject, it } from 'vitest';
import { flowOf } from '../support/api.js';
import { streams } from '../support/projects.js';
import { useWorld } from '../support/world.js';
import { answerTo, errorOf, hasPython, python, writeParquet } from '../support/writers.js';

const HELPERS = `
        import datetime, decimal, deltalake, pyarrow as pa
        def write(rows, **options): deltalake.write_deltalake('t', pa.Table.from_pylist(rows), mode='append', **options)
        def append(*ids): write([{'id': id} for id in ids])
        def table(): return deltalake.DeltaTable('t')`;

describe('Delta tables', () => {
  const world = useWorld('embedded');
  const whole = (items = '*') => answerTo(world, `SELECT ${items} FROM read_files('t', format => 'delta') ORDER BY 1`);
  const stream = (options = '', rules = '') =>
    world.deploy({
      pipelines: {
        p: `CREATE STREAMING TABLE bronze ${rules} AS SELECT * FROM STREAM read_files('t', format => 'delta'${options}); ${streams('silver', 'bronze')}`,
      },
      jobs: { job: 'p' },
    });
  const logName = (version: number, ending = 'json') => `t/_delta_log/${String(version).padStart(20, '0')}.${ending}`;

  describe.skipIf(!hasPython)('written by delta-rs', () => {
    // delta-rs can't write under a name like that of the project's folder, so the table is copied there after each step.
    let origin: string;
    beforeEach(() => void (origin = mkdtempSync(path.join(inject('scratch'), 'delta-'))));
    function deltaRs(script: string) {
      const printed = python(origin, `${HELPERS}\n        ${script.trim()}`);
      rmSync(world.folder.file('t'), { recursive: true, force: true });
      cpSync(path.join(origin, 't'), world.folder.file('t'), { recursive: true, preserveTimestamps: true });
      return printed;
    }
    const loaded = async () => flowOf(await world.api.runGreen('job'), 'bronze').rows_in;
    function cleanLogBefore(checkpoint: number) {
      for (let version = 0; version <= checkpoint; version++)
        rmSync(world.folder.file(logName(version)), { force: true });
    }

    it('reads partitions, new columns and deletes from a checkpoint and the commits after it', async () => {
      deltaRs(`
        day, at = datetime.date(2026, 1, 2), datetime.datetime(2026, 1, 2, 3, 4, 5, tzinfo=datetime.timezone.utc)
        row = {'day': day, 'at': at, 'price': decimal.Decimal('1.50'), 's': {'a': [1]}}
        write([{'id': 1, 'place': 'a b/c%20=é', **row}, {'id': 2, 'place': None, **row}, {'id': 3, 'place': '007', **row}], partition_by=['place', 'day', 'at'])
        table().delete('id = 3')
        table().create_checkpoint()
        write([{'id': 4, 'place': '007', 'extra': True, **row}], schema_mode='merge')`);
      cleanLogBefore(1);
      // With the new column, delta-rs has also moved the partitions' columns behind the others.
      const values = ['1.50', { a: [1] }];
      const times = ['2026-01-02', '2026-01-02T03:04:05.000Z'];
      expect(await whole()).toEqual({
        types:
          'id bigint, price decimal(3,2), s struct<a:array<bigint>>, place string, day date, at timestamp, extra boolean',
        rows: [
          [1, ...values, 'a b/c%20=é', ...times, null],
          [2, ...values, null, ...times, null],
          [4, ...values, '007', ...times, true],
        ],
      });
      const asParquet = await answerTo(world, "SELECT * FROM read_files('t/place=007', format => 'parquet')");
      expect(asParquet.detail).toContain("read_files('t', format => 'delta')");
    });

    it('streams each appended row once, through a crash, OPTIMIZE, VACUUM and a cleaned-up log', async () => {
      await stream();
      deltaRs('append(1); append(2)');
      expect([await loaded(), await loaded()]).toEqual([2, 0]);
      deltaRs('append(3); table().optimize.compact(); append(4)');
      world.crashAt('before_commit', 'bronze');
      expect((await world.api.run('job')).state).toBe('FAILED');
      expect(await loaded()).toBe(2);
      deltaRs(`
        table().optimize.compact()
        table().vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False)`);
      expect(await loaded()).toBe(0);
      expect(await world.api.values('silver')).toEqual([1, 2, 3, 4]);

      await world.api.runGreen('job', { full_refresh: true });
      const version = Number(deltaRs('append(5); table().create_checkpoint(); print(table().version()); append(6)'));
      cleanLogBefore(version);
      expect(await loaded()).toBe(2);
      expect(await world.api.values('silver')).toEqual([1, 2, 3, 4, 5, 6]);
    });

    it('stops at a change of rows that it has loaded, unless it is told to skip those', async () => {
      await stream();
      deltaRs('append(1, 2)');
      await loaded();
      deltaRs("table().delete('id = 1'); append(3)");
      expect(errorOf(await world.api.run('job'))).toMatchObject({
        code: 'source_table_changed',
        message: expect.stringContaining('Version 1 of the Delta table t changed or deleted rows'),
      });
      await stream(', skipChangeCommits => true');
      expect(flowOf(await world.api.runGreen('job'), 'bronze').notes).toEqual([
        'It skipped 1 version of t that changed rows.',
      ]);
      expect(await world.api.values('silver')).toEqual([1, 2, 3]);

      rmSync(path.join(origin, 't'), { recursive: true });
      deltaRs('append(7); append(8); append(9); append(10)');
      expect(errorOf(await world.api.run('job')).message).toContain('has been replaced');
    });

    it('takes a delete of rejected rows for their mending, and retracts a file with all that came of it', async () => {
      await stream('', '(CONSTRAINT ok EXPECT (id > 0) ON VIOLATION FAIL UPDATE)');
      deltaRs('append(1)');
      await loaded();
      const [file] = readdirSync(world.folder.file('t')).filter((name) => name.endsWith('.parquet'));
      deltaRs('append(2, -3)');
      const rejected = await world.api.run('job');
      expect(errorOf(rejected).code).toBe('validation_failed');
      deltaRs("table().delete('id < 0')");
      expect((await world.api.repair(rejected)).state).toBe('SUCCESS');

      await world.api.ok('POST', '/tables/bronze/retract', { file: `t/${file}`, reason: 'wrong' });
      await loaded();
      expect(await world.api.values('silver')).toEqual([2]);
      await world.api.runGreen('job', { full_refresh: true });
      expect(await world.api.values('silver')).toEqual([2]);
    });

    it('lets no OPTIMIZE dilute rejected rows, or bring retracted ones back', async () => {
      await stream('', '(CONSTRAINT ok EXPECT (id > 0) FAIL ABOVE 40 PERCENT)');
      deltaRs('append(1)');
      await loaded();
      const [file] = readdirSync(world.folder.file('t')).filter((name) => name.endsWith('.parquet'));
      await world.api.ok('POST', '/tables/bronze/retract', { file: `t/${file}`, reason: 'wrong' });
      deltaRs('append(2); table().optimize.compact()');
      await loaded();
      expect(errorOf(await world.api.run('job', { full_refresh: true })).message).toContain(`${file} was retracted`);
      deltaRs("table().delete('id = 1')");
      await world.api.runGreen('job', { full_refresh: true });
      expect(await world.api.values('silver')).toEqual([2]);

      deltaRs("table().delete('id = 2'); append(-3)");
      const rebuild = async () => errorOf(await world.api.run('job', { full_refresh: true }))?.code;
      expect(await rebuild()).toBe('validation_failed');
      deltaRs('append(4, 5, 6, 7); table().optimize.compact()');
      expect(await rebuild()).toBe('validation_failed');
    });

    it('keeps what the source has deleted where it skips changes, and loads no file twice that RESTORE adds again', async () => {
      await stream(', skipChangeCommits => true');
      deltaRs('append(1); append(2)');
      await loaded();
      deltaRs("table().delete('id = 1')");
      await loaded();
      expect(errorOf(await world.api.run('job', { full_refresh: true })).code).toBe('source_files_missing');
      deltaRs('table().restore(1)');
      await loaded();
      expect(await world.api.values('silver')).toEqual([1, 2]);
    });

    it('computes a view again only when the table has changed, and lets it become empty', async () => {
      await world.deploy({
        pipelines: { p: 'CREATE MATERIALIZED VIEW v AS SELECT * FROM delta.`./t`' },
        jobs: { job: 'p' },
      });
      deltaRs('append(1)');
      await world.api.runGreen('job');
      expect(flowOf(await world.api.runGreen('job'), 'v').unchanged).toBe(true);
      deltaRs('table().delete()');
      await world.api.runGreen('job');
      expect(await answerTo(world, 'SELECT * FROM v')).toEqual({ types: 'id bigint', rows: [] });
    });
  });

  // delta-rs writes none of these features, so their logs are written here, by Delta's protocol.
  describe('with features of the protocol', () => {
    const field = (name: string, type: unknown, physicalName?: string) => ({
      name,
      type,
      nullable: true,
      metadata: physicalName ? { 'delta.columnMapping.physicalName': physicalName } : {},
    });
    async function writeLog({
      features = [] as string[],
      fields = [field('id', 'long')],
      metaData = {},
      add = {},
      select = 'SELECT 1::BIGINT AS id',
    }) {
      await writeParquet(world, 't/a b.parquet', select);
      const actions = [
        { protocol: { minReaderVersion: 3, minWriterVersion: 7, readerFeatures: features, writerFeatures: features } },
        {
          metaData: {
            id: 'x',
            format: { provider: 'parquet' },
            schemaString: JSON.stringify({ type: 'struct', fields }),
            partitionColumns: [],
            ...metaData,
          },
        },
        {
          add: {
            path: 'a%20b.parquet',
            size: statSync(world.folder.file('t/a b.parquet')).size,
            partitionValues: {},
            dataChange: true,
            ...add,
          },
        },
      ];
      world.folder.write({ [logName(0)]: actions.map((action) => JSON.stringify(action)).join('\n') });
    }
    const mapping = (mode: string) => ({ configuration: { 'delta.columnMapping.mode': mode } });

    it('reads mapped columns, nested fields and partitions by their physical names', async () => {
      const inner = { type: 'struct', fields: [field('new', 'string', 'col-5'), field('x', 'long', 'col-3')] };
      await writeLog({
        features: ['columnMapping', 'deletionVectors', 'typeWidening'],
        fields: [
          field('Order ID', 'long', 'col-1'),
          field('l', { type: 'array', elementType: inner }, 'col-2'),
          field('p', 'integer', 'col-4'),
          field('old', 'long', 'col-6'),
        ],
        metaData: { ...mapping('name'), partitionColumns: ['p'] },
        add: { partitionValues: { 'col-4': '7' } },
        select: `SELECT 1 AS "col-1", [{'col-3': 2}] AS "col-2", 9 AS old`,
      });
      expect(await whole()).toEqual({
        types: 'Order ID bigint, l array<struct<new:string,x:bigint>>, p int, old bigint',
        rows: [[1, [{ new: null, x: 2 }], 7, null]],
      });
    });

    it.each([
      [
        'deletionVectors',
        { features: ['deletionVectors'], add: { deletionVector: { storageType: 'i', pathOrInlineDv: 'x' } } },
      ],
      ['columnMapping in the mode "id"', { features: ['columnMapping'], metaData: mapping('id') }],
      ['v2Checkpoint', { features: ['v2Checkpoint'] }],
      ['catalogManaged', { features: ['catalogManaged'] }],
      ['"v" is variant', { features: ['variantType'], fields: [field('v', 'variant')] }],
      ['gone.parquet, which is gone', { add: { path: 'gone.parquet' } }],
      ['leads outside the data roots', { add: { path: '../../outside.parquet' } }],
    ])('refuses by name: %s', async (cause, table) => {
      await writeLog(table);
      expect((await whole()).detail).toContain(cause);
    });

    it('names a log that is missing, has a gap or is cut short', async () => {
      expect((await whole()).detail).toContain('it has no _delta_log');
      await writeLog({});
      const first = readFileSync(world.folder.file(logName(0)), 'utf8');
      world.folder.write({ [logName(2)]: '{"commitInfo":{}}' });
      expect((await whole()).detail).toContain('its log lacks versions');
      world.folder.write({ [logName(1)]: first.slice(0, -20) });
      expect((await whole()).detail).toContain('00001.json is cut short');
    });
  });
});
