// Delta against its own Parquet files, what a program's inputs cost, and memory at the usual size and at ten times that.
// It needs Python with deltalake, pyarrow and xlsxwriter, as python3 or at TIDEGATE_TEST_PYTHON.
import { execFileSync } from 'node:child_process';
import { expect, it } from 'vitest';
import { race, startTidegate } from './harness.js';

const ROWS = 1_000_000;
const SHEET_ROWS = 100_000;
const ENV = { TIDEGATE_SETTLE_MS: '0', TIDEGATE_MEMORY_MB: '512' };

function python(cwd: string, lines: string[]): void {
  // It ends at once, since delta-rs can hang while it shuts down.
  const script = ['import os', ...lines, 'os._exit(0)'].join('\n');
  execFileSync(process.env.TIDEGATE_TEST_PYTHON ?? 'python3', ['-c', script], { cwd, stdio: 'inherit' });
}

/** Writes the Delta table `t` in ten commits. delta-rs can't write under the name of a project's folder, so it is moved there. */
const writeDelta = (rows: number) => [
  'import deltalake, pyarrow as pa, pyarrow.compute as pc, shutil, tempfile',
  'folder = tempfile.mkdtemp()',
  `for start in range(0, ${rows}, ${rows / 10}):`,
  `  ids = pa.array(range(start, start + ${rows / 10}))`,
  "  rows = pa.table({'id': ids, 'amount': pc.random(len(ids)), 'name': pc.cast(ids, 'string')})",
  "  deltalake.write_deltalake(folder, rows, mode='append')",
  "shutil.move(folder, 't')",
];

const writeWorkbook = (rows: number) => [
  'import xlsxwriter',
  "with xlsxwriter.Workbook('t.xlsx') as book:",
  '  sheet = book.add_worksheet()',
  "  day = book.add_format({'num_format': 'yyyy-mm-dd'})",
  "  sheet.write_row(0, 0, ['id', 'amount', 'name', 'day'])",
  `  for id in range(1, ${rows} + 1):`,
  "    sheet.write_row(id, 0, [id, id / 8, f'name {id}'])",
  '    sheet.write_number(id, 3, 45000 + id % 999, day)',
];

const view = (name: string, source: string) => `CREATE MATERIALIZED VIEW ${name} AS SELECT * FROM ${source}`;
const DELTA = "read_files('t', format => 'delta')";

it('reads a Delta table as fast as its Parquet files', async () => {
  const tidegate = await startTidegate(ENV);
  python(tidegate.folder.path, writeDelta(10 * ROWS));
  await tidegate.deploy({
    pipelines: { delta: view('a', DELTA), parquet: view('b', "read_files('t', format => 'parquet')") },
    jobs: { delta: 'delta', parquet: 'parquet' },
  });
  const load = (job: string) => () => tidegate.run(job, { full_refresh: true });
  const times = await race('10 million rows into a table', { Delta: load('delta'), Parquet: load('parquet') });
  expect(await tidegate.api.rows('SELECT count(*) FROM a')).toEqual([[10 * ROWS]]);
  console.log(`Delta takes ${(times.Delta! / times.Parquet!).toFixed(2)} times as long.`);
});

it('gives a command its inputs', async () => {
  const tidegate = await startTidegate(ENV);
  python(tidegate.folder.path, writeDelta(10 * ROWS));
  const given = (inputs: string[]) => ({ tasks: { task: { command: ['true'], inputs } } });
  await tidegate.deploy({
    pipelines: { p: `${view('whole', DELTA)}; CREATE STREAMING TABLE streamed AS SELECT * FROM STREAM ${DELTA}` },
    jobs: { load: 'p', none: given([]), whole: given(['whole']), streamed: given(['streamed']) },
  });
  await tidegate.run('load');
  await race('A command that does nothing, with 10 million rows', {
    'No input': () => tidegate.run('none'),
    'A materialized view': () => tidegate.run('whole'),
    'A streaming table': () => tidegate.run('streamed'),
  });
});

const COPY = { command: ['sh', '-c', 'cp t/*.parquet "$TIDEGATE_OUTPUT"'] };
const SOURCES = [
  { name: 'Delta', rows: ROWS, write: writeDelta, sql: view('loaded', DELTA) },
  { name: 'a program', rows: ROWS, write: writeDelta, sql: view('loaded', "read_program('copy')") },
  {
    name: 'a snapshot',
    rows: ROWS,
    write: writeDelta,
    sql: `CREATE STREAMING TABLE loaded; CREATE FLOW f AS AUTO CDC INTO loaded FROM SNAPSHOT (SELECT * FROM ${DELTA}) KEYS (id)`,
  },
  { name: 'Excel', rows: SHEET_ROWS, write: writeWorkbook, sql: view('loaded', "read_files('t.xlsx')") },
];

it.each(SOURCES.flatMap((source) => [source, { ...source, rows: 10 * source.rows }]))(
  'loads $rows rows of $name',
  async ({ name, rows, write, sql }) => {
    const tidegate = await startTidegate(ENV);
    python(tidegate.folder.path, write(rows));
    await tidegate.deploy({ pipelines: { p: sql }, jobs: { job: 'p' }, extra: { programs: { copy: COPY } } });
    const time = await tidegate.run('job');
    console.log(`${rows} rows of ${name}: ${time.toFixed(1)} s, and a peak of ${tidegate.peakMb()} MB.`);
    expect(await tidegate.api.rows('SELECT count(*) FROM loaded')).toEqual([[rows]]);
  },
);
