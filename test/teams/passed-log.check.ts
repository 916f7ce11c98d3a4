import { readdirSync, readFileSync, rmSync } from 'node:fs';
import path from 'node:path';
import { DeltaLogKeeper } from '@tidegate/upkeep';
import { describe, expect, inject, it } from 'vitest';
import { readWithDeltaRs } from '../support/delta.reader.js';
import { badNight, example, gold, goodNight, loader, lowest, retract } from '../support/gate.example.js';
import { hasServers, ProjectFolder } from '../support/project.folder.js';
import { projectFiles } from '../support/projects.js';
import { useWorld } from '../support/world.js';

const PASSED = { ingest: { delta_log: 'passed' } };

describe.skipIf(!inject('deltaPython'))('delta_log: passed', () => {
  const world = useWorld(hasServers ? 'servers' : 'embedded');
  const folderOf = (table = 'bronze') => world.folder.file('.tidegate/lake/main/default', table);
  const read = (table?: string) => readWithDeltaRs(folderOf(table));
  const logFiles = () => readdirSync(path.join(folderOf(), '_delta_log')).map((name) => name.replace(/^0+(?=\d)/, ''));
  const entry = (number: number) =>
    readFileSync(path.join(folderOf(), '_delta_log', `${String(number).padStart(20, '0')}.json`), 'utf8');
  const expectVerified = async () => expect((await world.api.ok('POST', '/verify', {})).problems).toEqual([]);
  const night = async (id: number) => {
    world.deliver(String(id), [[id, 10]]);
    await world.api.runGreen('nightly');
  };

  it('gives one entry for each pass, with nothing of a bad night in any', async () => {
    await goodNight(world, example({ settings: PASSED }));
    const bad = await badNight(world);
    expect(read()).toEqual({ version: 0, ids: [1] });
    await expectVerified();

    await retract(world, 'bronze', '2.csv');
    world.deliver('3', [[3, 30]]);
    await world.api.repair(bad);
    await world.api.runGreen('nightly');
    expect([read(), (await world.api.ok('GET', '/tables/bronze')).version]).toEqual([{ version: 1, ids: [1, 3] }, 3]);
    expect(entry(0) + entry(1)).not.toMatch(/amount\W+-5/);
    await expectVerified();
  });

  it('has no log before the first pass', async () => {
    await world.deploy(example({ settings: PASSED }));
    await badNight(world);
    expect(readdirSync(folderOf())).not.toContain('_delta_log');
    await world.api.ok('POST', '/upkeep', {});
    await expectVerified();
  });

  it('begins afresh when it is switched on, and has every version again when it is switched off', async () => {
    await goodNight(world, example());
    await badNight(world);
    expect(read()).toEqual({ version: 1, ids: [1, 2] });
    await world.deploy(example({ settings: PASSED }));
    expect([read(), logFiles()]).toEqual([
      { version: 2, ids: [1] },
      ['2.checkpoint.parquet', '2.json', '_last_checkpoint'],
    ]);
    await expectVerified();

    await world.deploy(example());
    expect(read()).toEqual({ version: 3, ids: [1, 2] });
    await retract(world, 'bronze', '2.csv');
    await night(3);
    expect(read()).toEqual({ version: 5, ids: [1, 3] });
    await expectVerified();
  });

  it('shows an empty table when it is switched on before any pass', async () => {
    await world.deploy(example());
    await badNight(world);
    await world.deploy(example({ settings: PASSED }));
    expect(read()).toEqual({ version: 1, ids: [] });
    await retract(world, 'bronze', '2.csv');
    await night(3);
    expect(read()).toEqual({ version: 2, ids: [3] });
  });

  it('is switched on for a table that a run from before the deploy makes', async () => {
    await world.deploy(example());
    world.deliver('1', [[1, -5]]);
    const paused = world.pauseAt('before_commit', 'bronze');
    const run = await world.api.start('nightly');
    const release = await paused;
    await world.deploy(example({ settings: PASSED }));
    release();
    await world.api.finished(run);
    await world.server.get(DeltaLogKeeper).pass(new AbortController().signal);
    expect(read().ids).toEqual([]);
  });

  it('follows a compaction of passed rows as one that changes no data, and waits with one of others', async () => {
    await world.deploy(example({ settings: PASSED }));
    const ids = Array.from({ length: 24 }, (_, index) => index + 10);
    for (const id of ids.slice(0, 12)) await night(id);
    expect((await world.api.ok('POST', '/upkeep', {})).files_compacted).toBeGreaterThan(0);
    expect(read()).toEqual({ version: 12, ids: ids.slice(0, 12) });
    expect(entry(12)).not.toContain('"dataChange":true');
    expect(logFiles()).toContain('12.checkpoint.parquet');

    for (const id of ids.slice(12)) {
      world.deliver(String(id), [[id, 10]]);
      await world.api.runGreen('nightly', { only: ['ingest'] });
    }
    expect((await world.api.ok('POST', '/upkeep', {})).files_compacted).toBeGreaterThan(0);
    expect(read()).toEqual({ version: 12, ids: ids.slice(0, 12) });
    await world.api.runGreen('nightly');
    expect(read()).toEqual({ version: 13, ids });
    await expectVerified();
  });

  it('keeps an erasure open until a clean version has passed, and then has no trace of its rows', async () => {
    await goodNight(world, example({ settings: { ...PASSED, validate: { delta_log: 'passed' } } }));
    await night(777_123);
    const erasure = await world.api.ok('POST', '/tables/bronze/erase', {
      column: 'id',
      values: ['777123'],
      reason: 'Asked',
    });
    expect([erasure.state, read().ids]).toEqual(['open', [1, 777_123]]);
    await world.api.runGreen('nightly');
    await world.api.ok('POST', '/upkeep', {});
    expect((await world.api.ok('GET', `/erasures/${erasure.id}`)).state).toBe('done');
    expect([read(), logFiles()]).toEqual([
      { version: 4, ids: [1] },
      // The last entry is of the version that the purge made, which has the same rows.
      ['3.checkpoint.parquet', '3.json', '4.json', '_last_checkpoint'],
    ]);
    expect(entry(3) + entry(4)).not.toMatch(/\b777123\b/);
    await night(5);
    expect(read().ids).toEqual([1, 5]);
    await expectVerified();
  });

  it('catches up after a crash between the pass and its entry, and writes a lost log again', async () => {
    await goodNight(world, example());
    await world.deploy(example({ settings: PASSED }));
    world.deliver('2', [[2, 20]]);
    world.crashAt('after_pass', 'validate');
    await world.api.run('nightly');
    await world.server.get(DeltaLogKeeper).pass(new AbortController().signal);
    expect(read()).toEqual({ version: 2, ids: [1, 2] });

    rmSync(path.join(folderOf(), '_delta_log'), { recursive: true });
    expect((await world.api.ok('POST', '/verify', {})).problems).toMatchObject([{ code: 'log_missing' }]);
    await world.api.ok('POST', '/upkeep', {});
    expect(read()).toEqual({ version: 2, ids: [1, 2] });
    await expectVerified();
  });

  it('shows only what passed after a rename, and after a restore', async () => {
    await goodNight(world, example());
    await badNight(world);
    await world.deploy(example({ settings: PASSED }));
    const ingest = loader('raw').replace(' AS ', " TBLPROPERTIES ('renamed_from' = 'bronze') AS ");
    const renamed = example({ settings: PASSED, pipelines: { ingest, validate: lowest('raw'), publish: gold('raw') } });
    await world.deploy(renamed);
    expect(read('raw').ids).toEqual([1]);

    const backup = await fetch(`${world.api.url}/api/v1/backup`, {
      headers: { authorization: `Bearer ${world.api.token}` },
    });
    const other = new ProjectFolder();
    other.write({ ...projectFiles(renamed), 'backup.tar': Buffer.from(await backup.arrayBuffer()) });
    expect(await other.cli(['restore', 'backup.tar'])).toMatchObject({ status: 0 });
    expect(readWithDeltaRs(other.file('.tidegate/lake/main/default/raw')).ids).toEqual([1]);
  });

  it('is refused where no gate covers the tables', async () => {
    const { body } = await world.api.request('PUT', '/projects/test', {
      files: projectFiles(example({ settings: { publish: { delta_log: 'passed' } } })),
    });
    expect(body.problems).toMatchObject([{ code: 'not_covered', file: 'tidegate.yml', line: 4 }]);
  });
});
