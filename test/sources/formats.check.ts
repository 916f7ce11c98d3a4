import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { flowOf } from '../support/api.js';
import { useWorld } from '../support/world.js';
import { answerTo, hasPython, python } from '../support/writers.js';

describe('formats of files', () => {
  const world = useWorld('embedded');

  describe.skipIf(!hasPython)('Excel', () => {
    /** Writes `in/b.xlsx` with XlsxWriter. The script has the workbook as `book`, and its first sheet as `sheet`. */
    function workbook(script: string, options = '{}') {
      world.folder.write({ 'in/.keep': '' });
      python(
        world.folder.path,
        `
        import datetime, xlsxwriter
        book = xlsxwriter.Workbook('in/b.xlsx', ${options})
        sheet = book.add_worksheet('Data')
        def shown(code): return book.add_format({'num_format': code})
        ${script.trim()}
        book.close()`,
      );
    }
    const read = (options = '') =>
      answerTo(world, `SELECT * EXCEPT (_rescued_data) FROM read_files('in/b.xlsx'${options})`);

    it.each([
      ['from 1900', '{}'],
      ['from 1904', "{'date_1904': True}"],
      ['with its texts in the sheet', "{'constant_memory': True}"],
    ])('gives what a person saw in a workbook %s', async (_kind, options) => {
      workbook(
        `
        sheet.merge_range('A1:F1', 'Sales, March')
        sheet.write('A2', 'All figures in €')
        sheet.write_row('B4', ['Zip', 'Code', 'Day', 'At', 'Clock', 'Total', 'Share', 'Paid', 'Note'])
        sheet.write('B5', 501, shown('00000'))
        sheet.write_string('C5', '007')
        sheet.write_datetime('D5', datetime.date(2026, 3, 14), shown(14))
        sheet.write_datetime('E5', datetime.datetime(2026, 3, 14, 9, 30, 15), shown('d/m/yy h:mm'))
        sheet.write_datetime('F5', datetime.time(9, 30), shown('h:mm'))
        sheet.write_formula('G5', '=0.1+0.2', shown('#,##0.00 €'), 0.1 + 0.2)
        sheet.write('H5', 0.125, shown('0%'))
        sheet.write('I5', True)
        sheet.write_rich_string('J5', 'a "b",\\n', book.add_format({'bold': True}), '<é>')
        sheet.write_formula('G7', '=2', None, 2)`,
        options,
      );
      expect(await read()).toEqual({
        types:
          'Zip string, Code string, Day date, At timestamp, Clock string, Total double, Share double, Paid boolean, Note string',
        rows: [
          ['00501', '007', '2026-03-14', '2026-03-14T09:30:15.000Z', '09:30:00', 0.3, 0.125, true, 'a "b",\n<é>'],
          [null, null, null, null, null, 2, null, null, null],
        ],
      });
    });

    it('reads a chosen sheet and range, and gives a merged value to each of its rows', async () => {
      workbook(`
        sheet.write_column('A1', ['first', 'x'])
        other = book.add_worksheet('By region')
        other.write_row('A1', ['region', 'n', None, 'remark'])
        other.merge_range('A2:A4', 'north')
        other.write_column('B2', [1, 2, 3, 4])
        other.write('A5', 'south')
        other.write_row('A6', ['Total', 10])`);
      const north = [
        ['north', 2],
        ['north', 3],
      ];
      expect((await read(", sheet => 'by region', range => 'A1:B5'")).rows).toEqual([
        ['north', 1],
        ...north,
        ['south', 4],
      ]);
      expect((await read(", sheet => 'By region', range => 'A3:B4', header => false")).rows).toEqual(north);
      expect((await read(", sheet => 'By region'")).detail).toContain('skipFooter');
      expect((await read(", sheet => 'Nope'")).detail).toContain(
        'it has no sheet "Nope". Set sheet to one of: Data, By region.',
      );
      expect((await read(", range => 'B9:A1'")).code).toBe('invalid_option');

      const sql = "CREATE STREAMING TABLE t AS SELECT * FROM STREAM read_files('in', format => 'excel')";
      await world.deploy({ pipelines: { p: sql }, jobs: { job: 'p' } });
      expect(flowOf(await world.api.runGreen('job'), 't').notes).toEqual([
        'in/b.xlsx: it has several sheets, and "Data" was read. Set sheet to choose one.',
      ]);
      expect(flowOf(await world.api.runGreen('job'), 't').rows_in).toBe(0);
    });

    it('applies decimalSeparator and dateFormat to text, and leaves real numbers and dates as they are', async () => {
      workbook(`
        sheet.write_column('A1', ['n', 1.234, '1.234,50', '2,5', '3,5', 1.5e-9, -1234.5])
        sheet.write_column('B1', ['day', '25/03/2026'])
        sheet.write_datetime('B3', datetime.date(2026, 3, 4), shown(14))`);
      const schema = ", schema => 'n DOUBLE, day DATE'";
      const rows = [
        [1.234, '2026-03-25'],
        [1234.5, '2026-03-04'],
        ...[2.5, 3.5, 1.5e-9, -1234.5].map((n) => [n, null]),
      ];
      for (const types of [schema, ''])
        expect((await read(`${types}, decimalSeparator => ',', dateFormat => 'dd/MM/yyyy'`)).rows).toEqual(rows);
      expect((await read(schema)).detail).toContain('Set decimalSeparator');
    });

    it('names the cause for a file that is cut short, no workbook, past the limit, or never computed', async () => {
      workbook("sheet.write_column('A1', ['n', 1]); sheet.write_formula('A3', '=1+1', None, '')");
      expect((await read()).detail).toContain('the formula in A3 has no stored value');
      expect((await read(", range => 'A1:A2'")).rows).toEqual([[1]]);
      workbook("sheet.write_column('A1', ['n', 0, '=1+1'])");
      expect((await read()).detail).toContain('the formula in A3 has no stored value');

      const whole = readFileSync(world.folder.file('in/b.xlsx'));
      const bomb = Buffer.from(whole);
      // The size once unpacked, in the first entry of the archive's directory.
      bomb.writeUInt32LE(2_000_000_000, bomb.indexOf('PK\x01\x02') + 24);
      const cases: [string | Buffer, string][] = [
        [bomb, 'unpacks to over 1,000 MB'],
        [whole.subarray(0, 900), 'cut short, or no .xlsx workbook'],
        ['id,n\n1,2\n', 'cut short, or no .xlsx workbook'],
        [Buffer.from('d0cf11e0a1b11ae1', 'hex'), 'an old .xls workbook, or one with a password'],
      ];
      for (const [content, cause] of cases) {
        world.folder.write({ 'in/b.xlsx': content });
        expect(await read()).toEqual({ code: 'unreadable_file', detail: expect.stringContaining(cause) });
      }
    });
  });

  it('reads text by lines or whole, in any encoding and with any line ends', async () => {
    const text = 'a,"b"\r\n\r\n  é \rlast';
    const lines = [['a,"b"'], [''], ['  é '], ['last']];
    const read = (options = '') => answerTo(world, `SELECT * FROM read_files('in', format => 'text'${options})`);
    for (const content of [text, `\uFEFF${text}\r`, Buffer.from(`\uFEFF${text}\n`, 'utf16le')]) {
      world.folder.write({ 'in/a.log': content });
      expect(await read()).toEqual({ types: 'value string', rows: lines });
    }
    world.folder.write({ 'in/a.log': text });
    expect((await read(', wholeText => true')).rows).toEqual([[text]]);
    expect((await read(", schema => 'n INT'")).code).toBe('unsupported_sql');
  });

  it('reads each file as one row of bytes, a compressed one as it is', async () => {
    world.folder.write({ 'in/day=2026-01-02/a.gz': Buffer.from([0x1f, 0x8b, 0]), 'in/day=2026-01-03/b.png': 'xy' });
    const sql =
      "SELECT path, length, hex(content), day, year(modificationTime) > 2000 FROM read_files('in', format => 'binaryFile') ORDER BY 1";
    expect((await answerTo(world, sql)).rows).toEqual([
      ['in/day=2026-01-02/a.gz', 3, '1F8B00', '2026-01-02', true],
      ['in/day=2026-01-03/b.png', 2, '7879', '2026-01-03', true],
    ]);
  });

  it.each([
    ['zstd', 'zst'],
    ['bzip2', 'bz2'],
  ])('unpacks %s, also of several parts, and loads nothing of a file that is cut short', async (program, ending) => {
    const packed = (from: number, header = '') =>
      execFileSync(program, ['-c'], {
        input: header + Array.from({ length: 50_000 }, (_, n) => `${from + n},x\n`).join(''),
      });
    const whole = Buffer.concat([packed(0, 'id,text\n'), packed(50_000)]);
    const read = (content: Buffer | string) => {
      world.folder.write({ [`in/a.csv.${ending}`]: content });
      return answerTo(world, `SELECT count(*), max(id) FROM read_files('in/a.csv.${ending}')`);
    };
    expect((await read(whole)).rows).toEqual([[100_000, 99_999]]);
    for (const length of [whole.length - 1, whole.length - 9, 2000, 12]) {
      expect((await read(whole.subarray(0, length))).detail).toContain(
        `cut short or corrupt, and does not unzip as ${program}`,
      );
    }
    expect((await read('id\n1\n')).detail).toContain(`is not in ${program} format`);
  });
});
