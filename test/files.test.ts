import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { gzipSync } from 'node:zlib';
import { DuckDBInstance } from '@duckdb/node-api';
import { describe, expect, it } from 'vitest';
import { flowOf } from './support/api.js';
import { readFiles, rescued } from './support/files.js';
import { hasShared, ProjectFolder, SHARED } from './support/project.folder.js';
import { useWorld } from './support/world.js';

describe('read_files', () => {
  const world = useWorld('embedded');
  const query = async (sql: string) => (await world.api.request('POST', '/query', { sql })).body;

  const read = (format: string, contents: (string | Buffer)[], options = '') =>
    readFiles(world, format, contents, options);

  async function writeParquet(files: Record<string, string>) {
    world.folder.write({ 'in/.keep': '' });
    const duckdb = await DuckDBInstance.create();
    const connection = await duckdb.connect();
    for (const [name, select] of Object.entries(files))
      await connection.run(`COPY (${select}) TO '${world.folder.file('in', name).replaceAll("'", "''")}'`);
    connection.closeSync();
    duckdb.closeSync();
  }

  it('infers types without losing anything', async () => {
    const csv = `n,x,zip,long,flag,day,at,none,phone
1,1.5,00731,12345678901234567890,TRUE,2026-01-02,2026-01-02T03:04:05+02:00,,+4912
-2,3,10115,1,false,,2026-01-02,,+4913\n`;
    expect(await read('csv', [csv])).toEqual({
      types:
        'n bigint, x double, zip string, long string, flag boolean, day date, at timestamp, none string, phone string',
      rows: [
        [1, 1.5, '00731', '12345678901234567890', true, '2026-01-02', '2026-01-02T01:04:05.000Z', null, '+4912', null],
        [-2, 3, '10115', '1', false, null, '2026-01-02T00:00:00.000Z', null, '+4913', null],
      ],
    });
  });

  it('infers from every row, so 007 survives after 25,000 numbers', async () => {
    world.folder.write({ 'ids.csv': `id\n${Array.from({ length: 25_000 }, (_, index) => index).join('\n')}\n007\n` });
    expect(await world.api.rows("SELECT count(*), count_if(id = '007') FROM read_files('ids.csv')")).toEqual([
      [25_001, 1],
    ]);
  });

  it('tells the text NULL, an empty string and nothing apart', async () => {
    expect((await read('csv', ['a,b,c,d\nNULL,"",,x\n'])).rows).toEqual([['NULL', '', null, 'x', null]]);
  });

  it('rescues a value that does not fit, and a column that the schema lacks', async () => {
    const { rows } = await read(
      'csv',
      ['n,day,extra\nabc,03/04/2026,\n1.5,2026-02-30,more\n 7 ,2026-02-03,\n'],
      "schema => 'n INT, day DATE'",
    );
    expect(rows).toEqual([
      [null, null, rescued({ n: 'abc', day: '03/04/2026' })],
      [null, null, rescued({ n: '1.5', day: '2026-02-30', extra: 'more' })],
      [7, '2026-02-03', null],
    ]);
  });

  it("matches columns by name, whatever each file's separator, encoding, line ends, case, spacing and order", async () => {
    const { rows } = await read('csv', [
      'id,name\n1,Zoë\n',
      '\uFEFF NAME ;Id\r\n"a;b";2\r\n;\r\n',
      Buffer.from('\uFEFFid\tname\r\n3\tÉva\r\n', 'utf16le'),
      '\n\nid|name\n\n4|"two\nlines"',
      'id,name\n',
    ]);
    expect(rows).toEqual([
      [1, 'Zoë', null],
      [2, 'a;b', null],
      [3, 'Éva', null],
      [4, 'two\nlines', null],
    ]);
  });

  it('follows the options', async () => {
    const options = `header => false, sep => '|', skipRows => 1, nullValue => 'NA', escape => '\\\\', encoding => 'iso-8859-1',
      dateFormat => 'dd.MM.yyyy', schema => 'day DATE, name STRING, n INT'`;
    expect((await read('csv', [Buffer.from('Title\n03.04.2026|"é\\"x"|NA\n', 'latin1')], options)).rows).toEqual([
      ['2026-04-03', 'é"x', null, null],
    ]);
  });

  it('takes hints, and leaves all as text when asked', async () => {
    expect(
      (await read('csv', ['a,b\n1,2\n'], "schemaHints => 'B DECIMAL(4, 1)', inferColumnTypes => false")).types,
    ).toBe('a string, b decimal(4,1)');
  });

  it.each([
    ['a file that is cut short', 'csv', ['a,b\n1,2\n3'], /in\/0\.csv: it ends in the middle of line 3/],
    ['a quote that is not closed', 'csv', ['a,b\n1,"x\n2,y\n'], /in\/0\.csv.*quote/],
    ['a title that could be a header', 'csv', ['Orders\na;b;c\nx;y;z\n'], /in\/0\.csv.*skipRows/],
    ['a repeated column', 'csv', ['a,A\n1,2\n'], /in\/0\.csv.*"A" twice/],
    ['a later file without its header', 'csv', ['a,b\n1,2\n', 'x,y\nz,z\n'], /in\/1\.csv.*header/],
    ['a first file without its header', 'csv', ['1,Bob\n2,Ann\n'], /in\/0\.csv.*header => false/],
    ['broken JSON', 'json', ['{"a":1}\n{"a":'], /in\/0\.json/],
    ['JSON that is no object', 'json', ['{"a":1}\n7\n'], /in\/0\.json.*not an object/],
    ['a corrupt Parquet file', 'parquet', ['PAR1 and then nothing of use'], /in\/0\.parquet/],
  ])('names the file and the cause for %s', async (_, format, contents, message) => {
    expect(await read(format, contents)).toEqual({ code: 'unreadable_file', detail: expect.stringMatching(message) });
  });

  it('reads JSON as lines, an array or one object, with nested values', async () => {
    const files = [
      '{"id":1,"tags":["a"],"o":{"x":1.5}}\n{"id":2,"o":null}\n',
      '\uFEFF[{"id":3,"a/b~":true}]',
      '{\n  "id": 4,\n  "tags": []\n}',
    ];
    const { types, rows } = await read('json', files);
    expect(types).toBe('id bigint, tags array<string>, o struct<x:double>, a/b~ boolean');
    expect(rows.sort()).toEqual([
      [1, ['a'], { x: 1.5 }, null, null],
      [2, null, null, null, null],
      [3, null, null, true, null],
      [4, [], null, null, null],
    ]);
  });

  it('keeps every digit of a JSON decimal, and rescues what does not fit', async () => {
    const json =
      '{"d":1234567890123456.78,"s":"1234567890123456.78 \\"x\\""}\n{"d":"no","o":{"n":[1,"x"]},"new":{"k":1}}\n{"o":{"n":[2],"other":1}}';
    expect(
      (await read('json', [json], "schema => 'd DECIMAL(20, 2), s STRING, o STRUCT<n: ARRAY<INT>>'")).rows,
    ).toEqual([
      ['1234567890123456.78', '1234567890123456.78 "x"', null, null],
      [null, null, { n: [1, null] }, rescued({ d: 'no', o: { n: [1, 'x'] }, new: { k: 1 } }, 'in/0.json')],
      [null, null, { n: [2] }, rescued({ o: { n: [2], other: 1 } }, 'in/0.json')],
    ]);
  });

  it('keeps the text of a JSON number that is read as a string, or rescued', async () => {
    const json = '{"s":1.10,"o":{"x":[1e2,0.10,"1.0"]},"n":1234567890123456.78}';
    expect((await read('json', [json], "schema => 's STRING, o STRING'")).rows).toEqual([
      ['1.10', '{"x":[1e2,0.10,"1.0"]}', '{"n":1234567890123456.78,"_file_path":"in/0.json"}'],
    ]);
  });

  it('keeps a row whose every field is the nullValue', async () => {
    expect((await read('csv', ['a,b\nNA,NA\n,\n'], "nullValue => 'NA'")).rows).toEqual([[null, null, null]]);
  });

  it('fills a declared column from a name=value folder', async () => {
    world.folder.write({ 'in/day=2026-01-02/a.csv': 'id\n1\n', 'in/day=__HIVE_DEFAULT_PARTITION__/a.csv': 'id\n2\n' });
    expect(
      await world.api.rows(
        "SELECT id, day FROM read_files('in', format => 'csv', schema => 'id INT, day DATE') ORDER BY id",
      ),
    ).toEqual([
      [1, '2026-01-02'],
      [2, null],
    ]);
  });

  it('reads Parquet by name, widens without loss, and refuses a column of another kind', async () => {
    await writeParquet({
      'a.parquet':
        "SELECT 1::INT AS id, TIMESTAMPTZ '2026-01-02 03:00:00+02' AS at, MAP {'k': 1.5::DECIMAL(2, 1)} AS m, 9 AS file_index",
      'b.parquet': "SELECT 'x' AS name, 2::BIGINT AS ID",
    });
    expect(await world.api.rows("SELECT *, _metadata.file_name FROM read_files('in/*.parquet') ORDER BY id")).toEqual([
      [1, '2026-01-02T01:00:00.000Z', { k: '1.5' }, 9, null, 'a.parquet'],
      [2, null, null, null, 'x', 'b.parquet'],
    ]);
    await writeParquet({ 'c.parquet': "SELECT 'three' AS id" });
    expect((await query("SELECT * FROM read_files('in/*.parquet')")).detail).toMatch(
      /in\/c\.parquet.*"id" is string, and bigint is expected/,
    );
  });

  it('walks folders and globs, reads gzip, and passes over hidden, temporary and empty files', async () => {
    const names = ['a[1].csv', 'a1.csv', 'day=1/b.csv', '.hidden.csv', '_SUCCESS', 'c.csv.tmp', '_temporary/d.csv'];
    world.folder.write({
      ...Object.fromEntries(names.map((name) => [`in/${name}`, `name\n${name}\n`])),
      'in/empty.csv': '',
      'in/z.csv.gz': gzipSync('name\nz.csv.gz\n'),
    });
    const found = async (args) => {
      const rows = await world.api.rows(
        `SELECT name, _metadata.file_path FROM read_files(${args}, format => 'csv') ORDER BY 1`,
      );
      expect(rows.map(([, file]) => file)).toEqual(rows.map(([name]) => `in/${name}`));
      return rows.map(([name]) => name);
    };
    expect(await found("'in'")).toEqual(['a1.csv', 'a[1].csv', 'day=1/b.csv', 'z.csv.gz']);
    expect(await found("'in/day=*'")).toEqual(['day=1/b.csv']);
    expect(await found("'in/a[1].csv'")).toEqual(['a[1].csv']);
    expect(await found("'.', pathGlobFilter => '*.gz'")).toEqual(['z.csv.gz']);
  });

  it('keeps the types that a stream inferred, adds new columns, and counts misfits even where the query leaves them out', async () => {
    const from = "FROM STREAM read_files('in', format => 'csv')";
    await world.deploy({
      pipelines: {
        p: `CREATE STREAMING TABLE whole AS SELECT * ${from}; CREATE STREAMING TABLE part AS SELECT * ${from} WHERE id > 0`,
      },
      jobs: { job: 'p' },
    });
    world.folder.write({ 'in/1.csv': 'id\n1\n' });
    await world.api.runGreen('job');
    world.folder.write({ 'in/2.csv': 'id,added\n007,x\n' });
    const run = await world.api.runGreen('job');
    expect(await world.api.rows('SELECT id, added, _rescued_data FROM whole ORDER BY added')).toEqual([
      [1, null, null],
      [null, 'x', rescued({ id: '007' }, 'in/2.csv')],
    ]);
    expect(flowOf(run, 'whole').rows_rescued).toBe(1);
    expect(flowOf(run, 'part')).toMatchObject({
      rows_rescued: 1,
      rescued_example: expect.stringContaining('"id":"007"'),
    });
  });

  it('reads nothing outside the data roots, nor the lake, however the path gets there', async () => {
    const outside = new ProjectFolder();
    outside.write({ 'secret.csv': 'a\n1\n' });
    world.folder.write({ 'links/ok.csv': 'a\n1\n', 'folders/ok.csv': 'a\n1\n' });
    symlinkSync(outside.file('secret.csv'), world.folder.file('links/link.csv'));
    symlinkSync(outside.path, world.folder.file('folders/link'));
    symlinkSync(world.folder.file('.tidegate'), world.folder.file('state'));
    const relative = path.relative(world.folder.path, outside.path);
    for (const location of [
      outside.file('secret.csv'),
      relative,
      '../*',
      'links',
      'folders',
      '.tidegate/lake',
      'state/db',
      'links/../.tidegate/*',
      '../absent',
    ]) {
      const { code } = await query(`SELECT * FROM read_files("${location}", format => 'csv')`);
      expect(code, location).toBe('path_not_allowed');
    }
  });

  it.skipIf(!hasShared)('reads each file of csv-spectrum as its JSON says', async () => {
    const folder = path.join(SHARED, 'files/csv-spectrum');
    for (const name of readdirSync(folder).filter((each) => each.endsWith('.csv'))) {
      // A checkout can lose the line ends that a file is named for.
      const text = readFileSync(path.join(folder, name), 'utf8').replace(
        /\r?\n/g,
        name.includes('crlf') ? '\r\n' : '\n',
      );
      const { rows } = await read('csv', [text], 'inferColumnTypes => false');
      const objects = JSON.parse(readFileSync(path.join(folder, name.replace('.csv', '.json')), 'utf8'));
      expect(rows, name).toEqual(objects.map((object) => [...Object.values(object), null]));
    }
  });
});
