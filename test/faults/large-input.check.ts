import { describe, expect, it } from 'vitest';
import { flowOf, taskOf } from '../support/api.js';
import { readFiles, rescued } from '../support/files.js';
import { useWorld } from '../support/world.js';

const range = (count: number) => Array.from({ length: count }, (_, index) => index);
const nested = (depth: number) => `${'{"a":'.repeat(depth)}1${'}'.repeat(depth)}`;
const peakMb = () => process.resourceUsage().maxRSS / 1024;

describe('wide, deep and long input', () => {
  const world = useWorld('embedded');
  const deploy = (sql: string) => world.deploy({ pipelines: { p: sql }, jobs: { job: 'p' } });

  describe('a table of 2,000 columns', () => {
    const names = range(2000).map((index) => `c${index}`);
    const cycle = <T>(values: T[]) => names.map((_, index) => values[index % values.length]);
    const changed = <T>(row: T[], changes: Record<number, T>) => row.map((value, index) => changes[index] ?? value);
    const csv = (row: unknown[]) => `${names.join(';')}\n${row.join(';')}\n`;
    const json = (row: unknown[]) => JSON.stringify(Object.fromEntries(names.map((name, index) => [name, row[index]])));

    it.each([
      ['csv', csv, ['7', '1,5', 'x', '14.03.2026', 'true'], [7, 1.5, 'x', '2026-03-14', true]],
      ['json', json, [7, 1.5, 'x', [1], true], [7, 1.5, 'x', [1], true]],
    ])('is inferred from %s, judged and rescued from, without gigabytes', async (format, write, written, read) => {
      const before = peakMb();
      await deploy(`CREATE STREAMING TABLE t (CONSTRAINT ok EXPECT (c0 > 0) ON VIOLATION FAIL UPDATE)
        AS SELECT * FROM STREAM read_files('in', format => '${format}')`);
      world.folder.write({ 'in/1': write(cycle<unknown>(written)) });
      await world.api.runGreen('job');
      world.folder.write({ 'in/2': write(changed(cycle<unknown>(written), { 1995: 'many', 4: 'perhaps' })) });
      await world.api.runGreen('job');

      const [first, second] = await world.api.rows('SELECT * FROM t ORDER BY _rescued_data');
      expect(first).toEqual([...cycle<unknown>(read), null]);
      expect([second[4], second[1995], second[1996]]).toEqual([null, null, 1.5]);
      expect(second.at(-1)).toBe(rescued({ c4: 'perhaps', c1995: 'many' }, 'in/2'));
      expect(peakMb() - before).toBeLessThan(1000);
    });
  });

  it('reads a header that is longer than the first look at a file', async () => {
    const names = range(300).map((index) => `${'long'.repeat(250)}${index}`);
    const { rows } = await readFiles(world, 'csv', [`${names.join()}\n${range(300).join()}\n`]);
    expect(rows).toEqual([[...range(300), null]]);
  });

  describe('past a limit, the file is refused by name', () => {
    const keyedByData = range(10_000).map((index) => `{"key_${index}":${index}}`);

    it('for the columns of one CSV file, or of several together', async () => {
      const file = (count: number, prefix: string) =>
        `id,${range(count)
          .map((index) => prefix + index)
          .join()}\n`;
      expect((await readFiles(world, 'csv', [file(5000, 'a')])).detail).toMatch(/in\/0\.csv.*over 5,000 columns/);
      const { detail } = await readFiles(world, 'csv', [file(3000, 'a'), file(3000, 'b')], 'inferColumnTypes => false');
      expect(detail).toMatch(/in\/1\.csv.*over 5,000.*Give a schema/);
    });

    it('for keys that are data, which a schema then reads', async () => {
      const files = ['{"id":1}', keyedByData.join('\n')];
      expect((await readFiles(world, 'json', files)).detail).toMatch(/in\/1\.json.*over 5,000 columns.*schema/);

      await deploy(
        "CREATE STREAMING TABLE t AS SELECT * FROM STREAM read_files('in', format => 'json', schema => 'id INT')",
      );
      const flow = flowOf(await world.api.runGreen('job'), 't');
      expect(flow).toMatchObject({ rows_written: 10_001, rows_rescued: 10_000 });
      expect(flow.schema_changes.length).toBeLessThan(200);
    });

    it('for such keys in a nested object, which a hint then reads', async () => {
      const files = [keyedByData.map((object) => `{"counts":${object}}`).join('\n')];
      expect((await readFiles(world, 'json', files)).detail).toMatch(/in\/0\.json.*over 5,000 columns.*MAP</);
      const { rows } = await readFiles(world, 'json', files, "schemaHints => 'counts MAP<STRING, STRING>'");
      expect(rows[9999]).toEqual([{ key_9999: '9999' }, null]);
    });

    it.each([51, 200])('for a row nested %i deep, which can still be read as text', async (depth) => {
      const files = ['{"a":1}', nested(depth)];
      expect((await readFiles(world, 'json', files)).detail).toMatch(/in\/1\.json.*over 50 levels/);
      for (const option of ['inferColumnTypes => false', "schema => 'a STRING'"])
        expect((await readFiles(world, 'json', files, option)).rows[1]).toEqual([nested(depth - 1), null]);
    });

    it('for arrays nested over 10 deep', async () => {
      const arrays = `${'['.repeat(40)}1${']'.repeat(40)}`;
      const files = ['{"id":[1]}', `{"a":${arrays}}`];
      expect((await readFiles(world, 'json', files)).detail).toMatch(/in\/1\.json.*"a".*over 10 deep.*schemaHints/);
      expect((await readFiles(world, 'json', files, "schemaHints => 'a STRING'")).rows[1]).toEqual([
        null,
        arrays,
        null,
      ]);
    });
  });

  it('reads a row nested 50 deep, and takes brackets in text for no nesting', async () => {
    const text = '[{\\"'.repeat(100);
    const { rows } = await readFiles(world, 'json', [`{"text":"${text}","a":${nested(49)}}`]);
    expect(rows).toEqual([[JSON.parse(`"${text}"`), JSON.parse(nested(49)), null]]);
  });

  it('goes on after a query that has stopped DuckDB itself', async () => {
    const sql = `SELECT duckdb.json_structure(repeat('[', 200 + id) || repeat(']', 200 + id)) FROM range(1)`;
    expect((await world.api.request('POST', '/query', { sql })).body.detail).toMatch(/recursion depth/);
    expect(await world.api.values('range(2)')).toEqual([0, 1]);
  });

  describe('samples', () => {
    const FAILS = 'CONSTRAINT ok EXPECT (id < 0) ON VIOLATION FAIL UPDATE';
    const sizeOfList = async () => JSON.stringify(await world.api.ok('GET', '/runs')).length;

    it('have long values of every type cut and marked, and keep the list of runs small', async () => {
      await deploy(`CREATE MATERIALIZED VIEW big (${FAILS}) AS SELECT id, body, array(body) AS list, binary(body) AS bytes,
        array(id) AS short FROM (SELECT id, repeat('x', 200000) AS body FROM range(100))`);
      const { rows } = flowOf(await world.api.run('job'), 'big').offending_rows;
      const [id, body, list, bytes, short, broken] = rows[0];
      expect([short, broken]).toEqual([[id], ['ok']]);
      expect(body).toMatch(/^x{993}… \[cut]$/);
      expect(list).toMatch(/^\["x{991}… \[cut]$/);
      expect(bytes).toMatch(/^eHh4.{989}… \[cut]$/);
      expect(rows.length).toBeGreaterThan(10);
      expect(await sizeOfList()).toBeLessThan(150_000);
    });

    it('are cut when they are served, where an earlier version stored them whole', async () => {
      await deploy(`CREATE MATERIALIZED VIEW big (${FAILS}) AS SELECT id, 'short' AS body FROM range(100)`);
      await world.api.run('job');
      await world.database.rows(`UPDATE flows SET report = replace(report::text, 'short', repeat('x', 50000))::json`);
      expect(await sizeOfList()).toBeLessThan(150_000);
    });

    it('of rescued data still name the column and the file', async () => {
      world.folder.write({ 'in/1.csv': `id\n${'x'.repeat(100_000)}\n` });
      await deploy("CREATE MATERIALIZED VIEW t AS SELECT * FROM read_files('in', format => 'csv', schema => 'id INT')");
      expect(JSON.parse(flowOf(await world.api.runGreen('job'), 't').rescued_example)).toEqual({
        id: `${'x'.repeat(93)}… [cut]`,
        _file_path: 'in/1.csv',
      });
    });

    it('of a value in an error are short', async () => {
      await deploy("CREATE MATERIALIZED VIEW t AS SELECT CAST(repeat('x', 100000 + id) AS INT) AS n FROM range(1)");
      expect(taskOf(await world.api.run('job'), 'p').error.message.length).toBeLessThan(2000);
    });
  });
});
