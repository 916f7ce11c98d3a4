import { expect, it } from 'vitest';
import { Api } from './support/api.js';
import { inEachMode } from './support/project.folder.js';
import { useWorld } from './support/world.js';

inEachMode('limits', (mode) => {
  const limits = { REQUESTS_PER_SECOND: 3, FAILED_SIGN_INS: 3, QUERY_SECONDS: 3, QUERY_MEMORY_MB: 192, PROXIES: 1 };
  const world = useWorld(
    mode,
    {},
    Object.fromEntries(Object.entries(limits).map(([name, value]) => [`TIDEGATE_${name}`, String(value)])),
  );
  const newApi = async (name: string) =>
    new Api(world.api.url, (await world.api.ok('POST', '/tokens', { name, role: 'viewer' })).token);

  it('slow down one token, and no other', async () => {
    const greedy = await newApi('greedy');
    const answers = await Promise.all(Array.from({ length: 35 }, () => greedy.request('GET', '/jobs')));
    const refused = answers.filter(({ status }) => status === 429);
    expect([refused.length, refused[0]?.body.code, Number(refused[0]?.headers.get('retry-after')) > 0]).toEqual([
      5,
      'too_many_requests',
      true,
    ]);
    await world.api.ok('GET', '/jobs');
    expect(world.reported.splice(0)).toContainEqual(expect.stringContaining('greedy has sent'));
  });

  it('stop an address from guessing tokens, however many it sends at once, and lock out none that has worked', async () => {
    const [known, fresh] = [await newApi('known'), await newApi('fresh')];
    const from = (address: string) => ({ 'x-forwarded-for': address, 'x-tidegate-console': '1' });
    await known.ok('GET', '/jobs');
    const guesses = await Promise.all(
      [...Array(20).keys()].map((n) =>
        new Api(world.api.url, `guess${n}`).request('GET', '/jobs', undefined, from('a')),
      ),
    );
    expect(guesses.filter(({ status }) => status === 401)).toHaveLength(3);
    expect((await known.request('POST', '/session', { token: 'guess' }, from('a'))).body.code).toBe(
      'too_many_sign_ins',
    );
    const statuses = [
      known.request('GET', '/jobs', undefined, from('a')),
      ...Array.from({ length: 10 }, () => fresh.request('GET', '/jobs', undefined, from('b'))),
    ];
    expect(new Set((await Promise.all(statuses)).map(({ status }) => status))).toEqual(new Set([200]));
    expect(world.reported.splice(0)).toContainEqual(expect.stringContaining('answering a:'));
  });

  it.each(
    [
      ['SELECT sum(sin(a.id * b.id)) FROM range(1000000) a, range(1000000) b', 'query_timed_out'],
      ['SELECT size(sequence(1, 2000000000 - id)) FROM range(1)', 'too_large'],
      ["SELECT repeat('x', 2000000000)", 'too_large'],
      ['SELECT size(collect_list(id)) FROM range(1000000000)', 'out_of_memory'],
      ["SELECT repeat('x', 15000000 + int(id)) FROM range(8)", 'result_too_large'],
      [`SELECT '${'x'.repeat(21 * 2 ** 20)}'`, 'body_too_large'],
    ].map(([sql, code]) => [code, sql]),
  )('refuse a query with %s, and answer the next', async (code, sql) => {
    expect((await world.api.request('POST', '/query', { sql })).body.code).toBe(code);
    expect(await world.api.rows('SELECT 1')).toEqual([[1]]);
  });
});
