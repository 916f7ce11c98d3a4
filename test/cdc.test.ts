import { rmSync } from 'node:fs';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { flowOf, taskOf } from './support/api.js';
import { inEachMode } from './support/project.folder.js';
import { streams } from './support/projects.js';
import { useWorld } from './support/world.js';

type Event = [id: number | string, city: string, op: string, seq: number | string];

const EVENTS =
  "CREATE STREAMING TABLE events AS SELECT * FROM STREAM read_files('in', format => 'csv', schema => 'id INT, city STRING, op STRING, seq INT');";
const target = (table: string, { before = '', after = '', rules = '' } = {}) =>
  `CREATE STREAMING TABLE ${table} ${rules};
   CREATE FLOW to_${table} AS AUTO CDC INTO ${table} FROM STREAM(events) KEYS (id) ${before} APPLY AS DELETE WHEN op = 'D'
   SEQUENCE BY seq COLUMNS * EXCEPT (op, seq, _rescued_data) ${after};`;
const TYPE_2 = { after: 'STORED AS SCD TYPE 2' };

/** The history, worked out one event at a time. */
function historyOf(events: Event[]) {
  const rows: [unknown, string, unknown, unknown][] = [];
  for (const [id, city, op, seq] of events.toSorted(
    (a, b) => Number(a[0]) - Number(b[0]) || Number(a[3]) - Number(b[3]),
  )) {
    const open = rows.find((row) => row[0] === id && row[3] === null);
    if (op !== 'D' && open?.[1] === city) continue;
    if (open) open[3] = seq;
    if (op !== 'D') rows.push([id, city, seq, null]);
  }
  return rows;
}

inEachMode('AUTO CDC', (mode) => {
  const world = useWorld(mode);
  const deploy = (sql: string) => world.deploy({ pipelines: { p: EVENTS + sql }, jobs: { job: 'p' } });
  const rowsOf = (table: string) => world.api.rows(`SELECT * FROM ${table} ORDER BY ALL`);
  let files = 0;
  const deliver = (events: Event[]) => {
    world.folder.write({
      [`in/${++files}.csv`]: ['id,city,op,seq', ...events.map((event) => event.join(',')), ''].join('\n'),
    });
    return `in/${files}.csv`;
  };
  const send = (...events: Event[]) => (deliver(events), world.api.runGreen('job'));

  it('ends with the same tables however the events are shuffled across batches', async () => {
    await deploy(target('now') + target('history', TYPE_2));
    const event = fc.tuple(
      fc.integer({ min: 1, max: 3 }),
      fc.constantFrom('Oslo', 'Rome'),
      fc.constantFrom('U', 'U', 'D'),
      fc.integer({ min: 1, max: 8 }),
    );
    const stories = fc.uniqueArray(event, { selector: ([id, , , seq]) => `${id} ${seq}`, minLength: 6, maxLength: 14 });
    // Each story has keys of its own, so all share the batches. An event can come twice.
    const all = fc
      .sample(stories, { seed: 5, numRuns: 150 })
      .flatMap((story, index) => story.map(([id, ...rest]): Event => [index * 10 + id, ...rest]));
    const expected = historyOf(all);
    for (const seed of [1, 2]) {
      const twice = [...all, ...all.filter((_, index) => index % 5 === seed)];
      const [shuffled = []] = fc.sample(fc.shuffledSubarray(twice, { minLength: twice.length }), { seed, numRuns: 1 });
      rmSync(world.folder.file('in'), { recursive: true, force: true });
      await world.api.runGreen('job', { full_refresh: true, force: true });
      for (let batch = 0; batch < 4; batch++) await send(...shuffled.filter((_, index) => index % 4 === batch));
      expect(await world.api.rows('SELECT * FROM history ORDER BY id, __START_AT LIMIT 1000')).toEqual(expected);
      expect(await rowsOf('now')).toEqual(expected.filter((row) => row[3] === null).map((row) => row.slice(0, 2)));
    }
  });

  it('judges events by its rules, spares deletes, and applies replayed events in their order', async () => {
    await deploy(target('t', { rules: '(CONSTRAINT has_city EXPECT (city IS NOT NULL) ON VIOLATION DROP ROW)' }));
    const run = await send([1, 'Oslo', 'U', 1], [1, '', 'U', 2], [2, 'Rome', 'U', 1], [2, '', 'D', 3], [2, '', 'U', 2]);
    expect(flowOf(run, 't')).toMatchObject({ rows_in: 5, rows_written: 3, rows_dropped: 2 });
    expect(await rowsOf('t')).toEqual([[1, 'Oslo']]);
    await world.api.ok('POST', '/tables/t/quarantine/replay', { set: { city: "'Bern'" } });
    expect(await rowsOf('t')).toEqual([[1, 'Bern']]);
    expect((await world.api.ok('GET', '/tables/t/evidence')).tables[0].balance).toMatchObject({
      in_table: 1,
      adds_up: true,
    });
  });

  it('makes one row of a NULL key that comes twice, and refuses a NULL sequence', async () => {
    await deploy(target('t'));
    await send(['', 'Oslo', 'U', 1]);
    await send(['', 'Rome', 'U', 2]);
    expect(await rowsOf('t')).toEqual([[null, 'Rome']]);
    deliver([[1, 'Bern', 'U', '']]);
    expect(taskOf(await world.api.run('job'), 'p').error.message).toContain('SEQUENCE BY is NULL in 1 event');
  });

  it('ignores NULL updates, truncates, and says where events tie', async () => {
    await deploy(`CREATE STREAMING TABLE t; APPLY CHANGES INTO LIVE.t FROM STREAM(LIVE.events) KEYS (id) IGNORE NULL UPDATES
      APPLY AS TRUNCATE WHEN op = 'T' SEQUENCE BY seq COLUMNS id, city, seq`);
    await send([1, 'Oslo', 'U', 1], [2, 'Rome', 'U', 4], [2, '', 'U', 5]);
    const run = await send(['', '', 'T', 3], [3, 'Bern', 'U', 6], [3, 'Graz', 'U', 6]);
    expect(await rowsOf('t')).toEqual([
      [2, 'Rome', 5],
      [3, 'Graz', 6],
    ]);
    expect(flowOf(run, 't').notes).toEqual([expect.stringContaining('different events with one sequence value')]);
  });

  it('undoes the events of a retracted file, and follows new clauses without a refresh', async () => {
    await deploy(target('t'));
    await send([1, 'Oslo', 'U', 1], [2, 'Rome', 'U', 1], [2, 'Bern', 'U', 2]);
    const file = deliver([
      [1, '', 'D', 2],
      [2, 'Wrong', 'U', 3],
    ]);
    await world.api.runGreen('job');
    await world.api.ok('POST', '/tables/events/retract', { file, reason: 'a test export' });
    await world.api.runGreen('job');
    expect(await rowsOf('t')).toEqual([
      [1, 'Oslo'],
      [2, 'Bern'],
    ]);
    await deploy(target('t', TYPE_2));
    await world.api.runGreen('job');
    expect(await rowsOf('t')).toEqual([
      [1, 'Oslo', 1, null],
      [2, 'Bern', 2, null],
      [2, 'Rome', 1, 2],
    ]);
  });

  it('lets no change of its clauses turn a delete into a row that no rule has judged', async () => {
    const sql = target('t', { rules: '(CONSTRAINT has_city EXPECT (city IS NOT NULL) ON VIOLATION FAIL UPDATE)' });
    await deploy(sql);
    const file = deliver([[1, '', 'D', 1]]);
    await world.api.runGreen('job');
    await deploy(sql.replace("op = 'D'", "op = 'X'"));
    expect(taskOf(await world.api.run('job'), 'p').error.code).toBe('needs_full_refresh');
    expect((await world.api.request('POST', '/tables/t/retract', { file, reason: 'r' })).body.detail).toContain(
      'redefined',
    );
  });

  it('orders by a struct, and says where it orders numbers as text', async () => {
    await deploy(
      target('t').replace('BY seq', 'BY struct(seq, city)') + target('text').replace('BY seq', 'BY string(seq)'),
    );
    const run = await send([1, 'Oslo', 'U', 9], [1, 'Rome', 'U', 10]);
    expect([await rowsOf('t'), flowOf(run, 'text').notes]).toEqual([
      [[1, 'Rome']],
      [expect.stringContaining('9 comes after 10')],
    ]);
  });

  it('refuses a stream of its target, unless that skips the commits that change rows', async () => {
    await expect(deploy(target('t') + streams('later', 't'))).rejects.toThrow(/stream_of_changing.*skipChangeCommits/);
    await deploy(`${target('t')} CREATE STREAMING TABLE later AS SELECT * FROM STREAM(t) WITH (skipChangeCommits)`);
    await send([1, 'Oslo', 'U', 1]);
    expect(flowOf(await send([1, 'Rome', 'U', 2]), 'later').notes).toEqual([
      'It skipped 1 version of t that changed rows.',
    ]);
    await send([2, 'Bern', 'U', 3]);
    expect(await rowsOf('later')).toEqual([
      [1, 'Oslo'],
      [2, 'Bern'],
    ]);
  });
});
