import { once } from 'node:events';
import { describe, expect, it } from 'vitest';
import { Api, eventually, taskOf } from '../support/api.js';
import { ProjectFolder } from '../support/project.folder.js';
import { copies, medallion, projectFiles } from '../support/projects.js';
import { hasSmallDisks, mountSmallDisk } from '../support/small.disk.js';

const TOKEN = 'a-token-of-the-full-disk-tests';
const isFull = (place: string) => new RegExp(`The disk that holds .*${place}.* is full`);

function writeProject(folder: ProjectFolder, spec = medallion()) {
  folder.env.TIDEGATE_ADMIN_TOKEN = TOKEN;
  folder.write({ ...projectFiles(spec), 'in/1.csv': 'id,amount\n1,10\n' });
}

describe.skipIf(!hasSmallDisks)('a full disk is named, loses nothing, and is used again once it has room', () => {
  it('under the lake', async () => {
    const folder = await ProjectFolder.create('embedded', { TIDEGATE_LAKE: 'lake' });
    writeProject(folder);
    const disk = await mountSmallDisk(folder, 'lake', 8);
    const api = new Api((await disk.serve()).url, TOKEN);
    await api.runGreen('nightly');

    disk.fill();
    folder.write({ 'in/2.csv': 'id,amount\n2,20\n' });
    const run = await api.run('nightly');
    expect(taskOf(run, 'ingest').error).toMatchObject({
      code: 'storage_failed',
      message: expect.stringMatching(isFull('/lake/')),
    });
    expect(await api.values('bronze')).toEqual([1]);

    disk.makeRoom();
    expect((await api.repair(run)).state).toBe('SUCCESS');
    expect(await api.values('gold')).toEqual([1, 2]);
  });

  it('under the temporary folder, for a copy, a spill and a backup', async () => {
    const folder = await ProjectFolder.create('embedded', { TIDEGATE_MEMORY_MB: '512' });
    folder.env.TMPDIR = folder.file('temporary');
    const big = copies(
      'big',
      '(SELECT count(*) AS n FROM (SELECT DISTINCT md5(CAST(id AS STRING)) FROM range(5000000)))',
    );
    writeProject(folder, medallion({ pipelines: { spills: big }, jobs: { spills: 'spills' } }));
    // The engine reads only UTF-8, so it is given a copy of this file.
    folder.write({ 'in/2.csv': Buffer.from('\ufeffid,amount\n2,20\n', 'utf16le') });
    const disk = await mountSmallDisk(folder, 'temporary', 1024);
    const api = new Api((await disk.serve()).url, TOKEN);

    const failure = { code: 'storage_failed', message: expect.stringMatching(isFull('/temporary')) };
    disk.fill(16);
    expect(taskOf(await api.run('spills'), 'spills').error).toMatchObject(failure);
    disk.fill();
    expect(taskOf(await api.run('nightly'), 'ingest').error).toMatchObject(failure);
    expect((await disk.cli('backup', folder.file('all.tar'))).text).toMatch(isFull('/temporary'));

    disk.makeRoom();
    await api.runGreen('spills');
    await api.runGreen('nightly');
    expect(await api.values('gold')).toEqual([1, 2]);
    expect((await disk.cli('backup', folder.file('all.tar'))).status).toBe(0);
  });

  it('under the embedded database, from its first start to its last', async () => {
    const folder = new ProjectFolder();
    Object.assign(folder.env, { TIDEGATE_LAKE: 'lake', TIDEGATE_LEASE_SECONDS: '5' });
    writeProject(folder);
    const disk = await mountSmallDisk(folder, '.tidegate', 160);
    const refusal = { status: 1, text: expect.stringMatching(isFull('/.tidegate')) };
    disk.fill();
    expect(await disk.cli('run', 'nightly')).toEqual(refusal);
    disk.makeRoom();

    const { url, child } = await disk.serve();
    const api = new Api(url, TOKEN);
    await api.runGreen('nightly');
    disk.fill();
    // The tables and the log have some room of their own. These writes use it up, until PostgreSQL has to stop.
    const saved: string[] = [];
    const description = () => Buffer.from(crypto.getRandomValues(new Uint8Array(60_000))).toString('hex');
    for (let number = 0; (await api.request('GET', '/jobs')).status === 200; number++) {
      const answer = await api.request('PUT', `/rules/r${number}`, { constraint: 'true', description: description() });
      if (answer.status === 200) saved.push(`r${number}`);
      else
        expect(answer.body).toMatchObject({
          code: 'storage_failed',
          detail: expect.stringMatching(isFull('/.tidegate/db')),
        });
      expect(number).toBeLessThan(2000);
    }
    expect((await api.request('GET', '/jobs')).body.detail).toMatch(isFull('/.tidegate/db'));

    disk.makeRoom();
    await eventually(() => api.ok('GET', '/jobs'));
    expect((await api.ok('GET', '/rules')).items.map(({ name }) => name).sort()).toEqual(saved.sort());
    folder.write({ 'in/2.csv': 'id,amount\n2,20\n' });
    await api.runGreen('nightly');

    disk.fill();
    child.kill('SIGTERM');
    await once(child, 'close');
    disk.fill();
    expect(await disk.cli('run', 'nightly')).toEqual(refusal);
    disk.makeRoom();
    expect((await disk.cli('sql', 'SELECT sum(amount) FROM gold')).text).toContain('30');
  });
});
