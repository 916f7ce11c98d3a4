import { copyFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { flowOf, taskOf } from '../support/api.js';
import { readFiles } from '../support/files.js';
import { projectFiles } from '../support/projects.js';
import { useWorld } from '../support/world.js';

describe('input that is easy to misread', () => {
  const world = useWorld('embedded');
  const query = async (sql: string) => (await world.api.request('POST', '/query', { sql })).body;
  const deploy = (sql: string) => world.deploy({ pipelines: { p: sql }, jobs: { job: 'p' } });
  const refusalOf = async (sql: string) =>
    (await world.api.request('PUT', '/projects/test', { files: projectFiles({ pipelines: { p: sql } }) })).body;

  describe('paths', () => {
    const idsIn = (path: string, options = '') => world.api.values(`read_files('${path}', format => 'csv'${options})`);

    it("matches globs by Hadoop's rules", async () => {
      world.folder.write({ 'in (new)/r1.csv': 'id\n1\n', 'in (new)/r2.csv': 'id\n2\n', 'in new/r3.csv': 'id\n3\n' });
      expect(await idsIn('in (new)/*.csv')).toEqual([1, 2]);
      expect(await idsIn('in (new)/r[!1].csv')).toEqual([2]);
      expect(await idsIn('in (new)', ", pathGlobFilter => 'r[!1].csv'")).toEqual([2]);
    });

    it('reads a folder such as _day=..., and no other that starts with _', async () => {
      world.folder.write({ 'in/a.csv': 'id\n1\n', 'in/_day=2026-01-02/b.csv': 'id\n2\n' });
      world.folder.write({ 'in/_delta_log/c.csv': 'id\n3\n', 'in/_temporary/day=1/d.csv': 'id\n4\n' });
      expect(await world.api.rows("SELECT id, _day FROM read_files('in', format => 'csv') ORDER BY id")).toEqual([
        [1, null],
        [2, '2026-01-02'],
      ]);
    });

    it.each([
      ['2026-01-01', ''],
      ['01.01.2026', ", dateFormat => 'dd.MM.yyyy'"],
    ])("takes a folder's value over the file's own %s, as Spark does", async (day, options) => {
      const folders = ['day=2026-01-02', 'day=__HIVE_DEFAULT_PARTITION__', 'plain'];
      folders.forEach((folder, id) => world.folder.write({ [`in/${folder}/a.csv`]: `id,day\n${id},${day}\n` }));
      const rows = await world.api.rows(`SELECT day FROM read_files('in', format => 'csv'${options}) ORDER BY id`);
      expect(rows.flat()).toEqual(['2026-01-02', null, '2026-01-01']);
    });

    it.each(['dbfs:/mnt/orders', 'file:/data', 's3:/bucket/in', 'abfss://a@b/c'])('refuses %s', async (path) => {
      expect(
        await refusalOf(`CREATE MATERIALIZED VIEW t AS SELECT * FROM read_files('${path}', format => 'csv')`),
      ).toMatchObject({
        code: 'invalid_option',
        detail: expect.stringContaining('s3://bucket/orders'),
      });
    });

    it.each(['[]', '\n', '{}'])('takes the JSON file %j for one without columns', async (content) => {
      await deploy("CREATE STREAMING TABLE t AS SELECT * FROM STREAM read_files('in', format => 'json')");
      world.folder.write({ 'in/1.json': content });
      await world.api.runGreen('job');
      world.folder.write({ 'in/2.json': '{"id":1}' });
      await world.api.runGreen('job');
      expect(await world.api.rows('SELECT id FROM t WHERE id IS NOT NULL')).toEqual([[1]]);
    });

    it('calls a workbook a workbook', async () => {
      const workbook = Buffer.concat([Buffer.from('PK\x03\x04\x14\x00'), Buffer.alloc(40, 0xe9)]);
      expect((await readFiles(world, 'csv', ['id\n1\n', workbook])).detail).toMatch(
        /in\/1\.csv.*workbook.*format => 'excel'.*pathGlobFilter/,
      );
    });
  });

  describe('Parquet', () => {
    const deliver = (name: string) => {
      world.folder.write({ 'in/.keep': '' });
      copyFileSync(
        new URL(`../fixtures/parquet/${name}.parquet`, import.meta.url),
        world.folder.file('in', 'a.parquet'),
      );
    };
    const read = (options = '') => query(`SELECT * FROM read_files('in', format => 'parquet'${options})`);

    it('refuses a decimal of over 38 digits by its column, unless it is left out or declared a DOUBLE', async () => {
      deliver('long-decimals');
      expect((await read()).detail).toMatch(/in\/a\.parquet: its column "total" has decimals of 50 digits/);
      expect((await read(", schemaHints => 'total DOUBLE'")).detail).toMatch(/its column "parts" has decimals of 40/);
      expect((await read(", schema => 'id INT', schemaEvolutionMode => 'rescue'")).code).toBe('unreadable_file');
      expect((await read(", schema => 'id INT, total DOUBLE'")).rows).toEqual([[1, 1.25]]);
    });

    it('reads UTC times in nanoseconds, also nested and rescued', async () => {
      deliver('utc-nanoseconds');
      const time = '2026-01-02T03:04:05.123456Z';
      expect((await read()).rows).toEqual([[1, time, [time]]]);
      const rescued = await read(", schema => 'id INT', schemaEvolutionMode => 'rescue'");
      expect(rescued.rows).toEqual([[1, expect.stringContaining('"at":"2026-01-02 03:04:05.123456')]]);
    });
  });

  describe('AUTO CDC', () => {
    const FILES = "STREAM read_files('in', format => 'csv', inferColumnTypes => false)";
    const changes = (sequence: string, from = FILES, rules = '') =>
      `CREATE STREAMING TABLE t ${rules}; CREATE FLOW f AS AUTO CDC INTO t FROM ${from} KEYS (id) SEQUENCE BY ${sequence};`;
    const notesOn = async (sequence: string, old: string, fresh: string) => {
      await deploy(changes(sequence));
      world.folder.write({ 'in/1.csv': `id,v,at,n\n1,old,${old},1\n1,new,${fresh},2\n` });
      return flowOf(await world.api.runGreen('job'), 't').notes;
    };

    it.each([
      ['at', '2026-01-02T03:04:05Z', '2026-01-02T03:04:05.250Z'],
      ['at', '2026-01-02T05:00:00+02:00', '2026-01-02T04:00:00+00:00'],
      ['at', '31 Dec 2025', '15 Jan 2026'],
      ['struct(at, n)', '12/31/2025 10:00', '01/15/2026 10:00'],
    ])('notes that %s orders %s and %s as text', async (sequence, old, fresh) => {
      expect(await notesOn(sequence, old, fresh)).toEqual([expect.stringMatching(/SEQUENCE BY.*AS TIMESTAMP/)]);
    });

    it.each([
      ['at', '2026-01-02T03:04:05Z', '2026-01-12T03:04:05Z'],
      ['CAST(at AS TIMESTAMP)', '2026-01-02T03:04:05Z', '2026-01-02T03:04:05.250Z'],
    ])('has no note where %s orders %s and %s rightly', async (sequence, old, fresh) => {
      expect(await notesOn(sequence, old, fresh)).toEqual([]);
      expect(await world.api.values('t', 'v')).toEqual(['new']);
    });

    it('notes numbers as text inside a struct', async () => {
      expect(await notesOn('struct(at, n)', '9.5', '10.5')).toEqual([expect.stringContaining('9 comes after 10')]);
    });

    it('notes a NULL inside the sequence', async () => {
      expect(await notesOn('struct(at, n)', '5', '')).toEqual([
        expect.stringMatching(/SEQUENCE BY is NULL in 1 event/),
      ]);
    });

    const INFERRED = "STREAM read_files('in', format => 'csv')";
    it.each([
      ['files', '', INFERRED],
      [
        'a view without the rescued data',
        `CREATE TEMPORARY VIEW v AS SELECT id, v, seq FROM ${INFERRED};`,
        'STREAM(v)',
      ],
      ['a table', `CREATE STREAMING TABLE bronze AS SELECT * FROM ${INFERRED};`, 'STREAM(bronze)'],
    ])('never merges keys from %s that do not fit their type', async (_, before, from) => {
      await deploy(before + changes('seq', from));
      world.folder.write({ 'in/1.csv': 'id,v,seq\n1,a,1\n,none,1\n' });
      expect(flowOf(await world.api.runGreen('job'), 't').notes).toEqual([expect.stringContaining('"id" is NULL')]);
      world.folder.write({ 'in/2.csv': 'id,v,seq\nA7,b,2\nB8,c,3\n' });
      const run = await world.api.run('job');
      expect(taskOf(run, 'p').error).toMatchObject({
        code: 'null_not_allowed',
        message: expect.stringContaining('The key "id" didn\'t fit its type in 2 events'),
      });

      await deploy(before + changes('seq', from, '(CONSTRAINT has_id EXPECT (id IS NOT NULL) ON VIOLATION DROP ROW)'));
      await world.api.runGreen('job');
      expect(await world.api.values('quarantine(t)', 'v')).toEqual(['b', 'c']);
    });

    it('names the right form for a snapshot whose clauses are in another order', async () => {
      const flow = 'AUTO CDC FROM SNAPSHOT s INTO m KEYS (id)';
      expect(await refusalOf(`CREATE STREAMING TABLE m; CREATE FLOW f AS ${flow}`)).toMatchObject({
        code: 'syntax_error',
        detail: expect.stringContaining('Write AUTO CDC INTO the table, and then FROM SNAPSHOT (query).'),
      });
    });

    it('still reads a table that is named snapshot', async () => {
      await deploy(`CREATE STREAMING TABLE snapshot AS SELECT * FROM ${FILES}; ${changes('n', 'snapshot')}`);
      world.folder.write({ 'in/1.csv': 'id,n\n1,1\n' });
      await world.api.runGreen('job');
      expect(await world.api.values('t')).toEqual(['1']);
    });
  });

  it.each([
    ['UNIQUE', [1, 3, 4]],
    ['UNIQUE NULLS NOT DISTINCT', [1, 3, 4]],
    ['UNIQUE NULLS DISTINCT', [1, 2, 3, 4, 6, 7]],
  ])('%s keeps the rows %j, across batches', async (form, kept) => {
    await deploy(`CREATE STREAMING TABLE t (CONSTRAINT one EXPECT ${form} (land, vat) ON VIOLATION DROP ROW)
      AS SELECT * FROM STREAM read_files('in', format => 'csv', schema => 'id INT, land STRING, vat STRING')`);
    world.folder.write({ 'in/1.csv': 'id,land,vat\n1,,\n2,,\n3,DE,\n4,DE,7\n5,DE,7\n' });
    await world.api.runGreen('job');
    world.folder.write({ 'in/2.csv': 'id,land,vat\n6,,\n7,DE,\n8,DE,7\n' });
    await world.api.runGreen('job');
    expect(await world.api.values('t')).toEqual(kept);
  });
});
