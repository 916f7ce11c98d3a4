import { cpSync, readdirSync, rmSync } from 'node:fs';
import path from 'node:path';
import { gzipSync } from 'node:zlib';
import iconv from 'iconv-lite';
import { expect, it } from 'vitest';
import { readFiles, rescued } from '../support/files.js';
import { hasShared, inEachMode, SHARED } from '../support/project.folder.js';
import { useWorld } from '../support/world.js';

const SCHEMA = "schema => 'order_id BIGINT, name STRING, amount DECIMAL(10, 2), day DATE'";
const CLEAN = 'order_id,name,amount,day\n1,Zoë,1234.50,2026-03-14\n2,"a, ""b""",-20.00,2026-12-01\n';
const ROWS = [
  [1, 'Zoë', '1234.50', '2026-03-14', null],
  [2, 'a, "b"', '-20.00', '2026-12-01', null],
];
const GERMAN = 'order_id;name;amount;day\r\n1;Zoë;1.234,50;14.03.2026\r\n2;"a, ""b""";-20,00;01.12.2026\r\n';
const dated = (first: string, second: string) => CLEAN.replace('2026-03-14', first).replace('2026-12-01', second);
const FILLER = 'x,1\n'.repeat(70_000);

inEachMode('files as people save them', (mode) => {
  const world = useWorld(mode);
  const csv = (content: string | Buffer, options = '') => readFiles(world, 'csv', [content], options);

  it.each(
    Object.entries({
      'old Mac line ends': CLEAN.replaceAll('\n', '\r'),
      'mixed line ends': CLEAN.replace('-14\n', '-14\r\n'),
      'mixed line ends, the other way': CLEAN.replace('day\n', 'day\r\n'),
      'the end mark of DOS': `${CLEAN}\x1a`,
      'a line of spaces': CLEAN.replace('\n2', '\n   \n2'),
      'UTF-16, big-endian': iconv.encode(CLEAN, 'utf-16be', { addBOM: true }),
      'UTF-16 without a mark': Buffer.from(CLEAN, 'utf16le'),
      'a German Excel': iconv.encode(GERMAN, 'windows-1252'),
      'a German Excel, zipped': gzipSync(iconv.encode(GERMAN, 'windows-1252')),
      'spaces between thousands': GERMAN.replace('1.234', '1\u00a0234'),
      'commas between thousands': CLEAN.replace('1234.50', '"1,234.50"'),
      "an accountant's minus": CLEAN.replace('-20.00', '(20.00)'),
      'the day first': dated('14/03/2026', '01/12/2026'),
      'the month first': dated('3/14/2026', '12/1/2026'),
      'names of months': dated('14-Mar-2026', '"December 1, 2026"'),
      'the year first': dated('2026/3/14', '2026/12/01'),
      'title rows': `Orders, March\nExported by Ann\n\n${CLEAN}`,
      'a title with other line ends': `Orders\n${CLEAN.replaceAll('\n', '\r\n')}`,
      'a title with other line ends, the other way': `Orders\r\n${CLEAN}`,
      'a blank first line with another end': `\r${CLEAN}`,
      'a title that a spreadsheet padded': `\uFEFF"Orders",,,\n,,,\n${CLEAN}`,
      'a line that names the separator': `sep=;\r\n${GERMAN}`,
      'a space after each separator':
        'order_id, name, amount, day\n1, Zoë, 1234.50, 2026-03-14\n2, "a, ""b""", -20.00, 2026-12-01\n',
      'a separator at the end of each line': CLEAN.replaceAll('\n', ',\n'),
      'a separator at the end of each row': CLEAN.replace(/(\d)\n/g, '$1,\n'),
      'backslashes before quotes': CLEAN.replace('""b""', '\\"b\\"'),
      'a header that repeats': CLEAN.replace('\n2', '\norder_id,name,amount,day\n2'),
    }),
  )('reads the rows of a clean file, with and without a schema, from one with %s', async (_, content) => {
    expect((await csv(content, SCHEMA)).rows).toEqual(ROWS);
    expect(await csv(content)).toEqual({
      types: 'order_id bigint, name string, amount double, day date',
      rows: ROWS.map(([id, name, amount, ...rest]) => [id, name, Number(amount), ...rest]),
    });
  });

  it('matches a header that is written as words, and takes 1.0 for a whole number and midnight for a date', async () => {
    const content = dated('2026-03-14 00:00:00', '2026-12-01')
      .replace('order_id', 'Order ID')
      .replace('\n1,', '\n1.0,');
    expect((await csv(content, SCHEMA)).rows).toEqual(ROWS);
  });

  it('judges each file by itself, and a column by the others of its file', async () => {
    const files = ['n;x\n1.234;0,5\n', 'n,x\n"1,234",0.5\n', 'n,x\n1.234,1\n'];
    const { rows } = await readFiles(world, 'csv', files, "schema => 'n DOUBLE, x DOUBLE'");
    expect(rows.map(([n]) => n).sort()).toEqual([1.234, 1234, 1234]);
  });

  it('reads dates with points day first, whatever other columns do, and a short first row as short', async () => {
    expect((await csv('a,b\n03.04.2026,3/14/2026\n')).rows).toEqual([['2026-04-03', '2026-03-14', null]]);
    expect((await csv('1\n2,3\n', "header => false, schema => 'a INT, b INT'")).rows[1]).toEqual([2, 3, null]);
  });

  it('finds what tells day from month, however far down', async () => {
    world.folder.write({ 'a.csv': `day,at\n${'03/04/2026,03/04/2026 1:05 PM\n'.repeat(20_000)}04/13/2026,\n` });
    expect(
      await world.api.rows("SELECT min(day), max(at) FROM read_files('a.csv', schema => 'day DATE, at TIMESTAMP')"),
    ).toEqual([['2026-03-04', '2026-03-04T13:05:00.000Z']]);
  });

  it('reads dates in JSON in the same spellings, and keeps long numbers whole', async () => {
    expect((await readFiles(world, 'json', ['{"day":"14.03.2026"}'], "schema => 'day DATE'")).rows).toEqual([
      ['2026-03-14', null],
    ]);
    expect(
      await readFiles(world, 'json', ['{"id":123456789012345678901,"x":1234567890123456.78,"n":9007199254740993}']),
    ).toEqual({
      types: 'id string, x string, n bigint',
      rows: [['123456789012345678901', '1234567890123456.78', '9007199254740993', null]],
    });
  });

  it('infers no number or date from text that may be something else', async () => {
    const content =
      'code,list,phone,ip,day,long\n1E5,"3,10",555 123 456,192.168.100.200,03/04/2026,0.12345678901234567891\n';
    expect((await csv(content)).types).toBe(
      'code string, list string, phone string, ip string, day string, long string',
    );
  });

  it('lets an option settle what a file leaves open', async () => {
    expect(
      (await csv('n;day\n1.234;03/04/2026\n', "decimalSeparator => ',', dateFormat => 'MM/dd/yyyy'")).rows,
    ).toEqual([[1234, '2026-03-04', null]]);
    expect((await csv(iconv.encode('a,b\nПривет,1\n', 'windows-1251'), "encoding => 'windows-1251'")).rows).toEqual([
      ['Привет', 1, null],
    ]);
    expect(
      (
        await csv(
          'a,b\n# note\n x ,1\nTotal,1\n',
          "skipFooter => 1, comment => '#', ignoreLeadingWhiteSpace => true, ignoreTrailingWhiteSpace => true",
        )
      ).rows,
    ).toEqual([['x', 1, null]]);
  });

  it('rescues the fields that a row has too many, says where it has too few, and loses no row', async () => {
    expect((await csv('a,b\n1,""\n2,5" pipe,extra\n3\n4,\n')).rows).toEqual([
      [1, '', null],
      [2, '5" pipe', rescued({ _c2: 'extra' })],
      [3, null, rescued({ _missing_fields: 1 })],
      [4, null, null],
    ]);
  });

  it('copes with a fault far down the file', async () => {
    world.folder.write({ 'a.csv': Buffer.from(`name,n\n${FILLER}Zoë,abc\r\ny,2,3\n`, 'latin1') });
    expect(
      await world.api.rows(
        "SELECT count(*), count(_rescued_data), min(name) FROM read_files('a.csv', schema => 'name STRING, n INT')",
      ),
    ).toEqual([[70_002, 2, 'Zoë']]);
  });

  it.each([
    ['day and month that look alike', dated('03/04/2026', '01/12/2026'), /"day".*dateFormat/],
    ['years of two digits', dated('14/03/26', '01/12/26'), /"day".*dateFormat/],
    ['a comma before three digits', 'order_id,amount\n1,"1,234"\n', /"amount".*decimalSeparator/],
    ['a point before three digits, among semicolons', 'order_id;amount\n1;1.234\n', /"amount".*decimalSeparator/],
    [
      'one stray comma among three decimals',
      'order_id,amount\n1,1.234\n2,2.345\n3,3.456\n4,"1,5"\n',
      /"amount".*decimalSeparator/,
    ],
    ['whole numbers that all end in ,000', 'order_id;amount\n2,000;1\n', /"order_id".*decimalSeparator/],
    ['nothing but blanks where its header should be', `${'\n'.repeat(300_000)}${CLEAN}`, /no header/],
    ['a row of totals', `${CLEAN}Total,,1214.50,\n`, /skipFooter/],
    ['another script in an old encoding', iconv.encode('order_id,name\n1,Привет\n', 'windows-1251'), /encoding/],
    ['a line that is cut short', CLEAN.slice(0, -20), /line 3/],
    ['a stray quote', 'order_id,name\n1,"x\n2,"y"\n', /line 2 has a quote/],
    ['a zip that is cut short', gzipSync(CLEAN).subarray(0, -12), /cut short/],
    ['the bytes of a workbook', Buffer.from('PK\x03\x04\x14\x00'), /not CSV text/],
  ])('refuses a file with %s, by name', async (_, content, cause) => {
    const { code, detail } = await csv(content, SCHEMA);
    expect([code, detail]).toEqual(['unreadable_file', expect.stringMatching(cause)]);
    expect(detail).toContain('in/0.csv');
  });

  it('reads a row of several megabytes, and refuses one beyond the limit', async () => {
    for (const [megabytes, answer] of [
      [3, { rows: [[3 << 20]] }],
      [17, { detail: expect.stringContaining('longer than 16 MB') }],
    ] as const) {
      world.folder.write({ 'a.csv': `n,text\n1,${'x'.repeat(megabytes << 20)}\n` });
      expect(
        (await world.api.request('POST', '/query', { sql: "SELECT length(text) FROM read_files('a.csv')" })).body,
      ).toMatchObject(answer);
    }
  });

  it.skipIf(!hasShared)('gives the same three orders from each ordinary file, alone or together', async () => {
    const schema =
      ", schema => 'order_id BIGINT, customer STRING, postcode STRING, amount DECIMAL(10,2), ordered_on DATE'";
    cpSync(path.join(SHARED, 'files/ordinary'), world.folder.file('in'), { recursive: true });
    const read = async (location: string, options = '') =>
      (
        await world.api.request('POST', '/query', {
          sql: `SELECT order_id, customer, postcode, amount, ordered_on, _rescued_data FROM read_files('${location}', format => 'csv'${options}) ORDER BY 1`,
        })
      ).body;
    expect((await read('in', schema)).detail).toMatch(/in\/ambiguous-dates\.csv.*"ordered_on".*dateFormat/);
    rmSync(world.folder.file('in/ambiguous-dates.csv'));
    const names = readdirSync(world.folder.file('in'));
    for (const options of [schema, '']) {
      const { rows } = await read('in/clean.csv', options);
      expect(rows[0]).toEqual([1001, 'Zoë Müller', '00731', options ? '1234.50' : 1234.5, '2026-03-14', null]);
      for (const name of names) expect((await read(`in/${name}`, options)).rows, name).toEqual(rows);
      expect((await read('in', options)).rows).toEqual(rows.flatMap((row) => names.map(() => row)));
    }
  });
});
