import { once } from 'node:events';
import { readdirSync, statSync } from 'node:fs';
import { readSettings } from '@tidegate/core';
import { afterAll, afterEach, beforeAll, describe, expect, it } from 'vitest';
import { example, goodNight } from '../support/gate.example.js';
import { TestProvider, Visitor } from '../support/oidc.provider.js';
import { printed } from '../support/private.servers.js';
import { hasServers, ProjectFolder } from '../support/project.folder.js';
import { startWorld, World } from '../support/world.js';

const MODE = hasServers ? 'servers' : 'embedded';

describe('single sign-on', () => {
  const provider = new TestProvider();
  const world = new World();
  beforeAll(async () => {
    await world.start(await ProjectFolder.create(MODE, (await provider.start()).env));
  });
  afterEach(() => {
    provider.account = 'engineer';
    provider.forgery = undefined;
    return world.reset();
  });
  afterAll(async () => {
    provider.stop();
    await world.server.close();
  });
  const route = (path: string) => `${world.api.url}/api/v1${path}`;

  async function signIn(edit?: (url: URL) => void) {
    const visitor = new Visitor();
    const page = await visitor.visit(route('/sso/start?next=/jobs/nightly'), edit);
    return { visitor, page, identity: JSON.parse((await visitor.visit(route('/session'))).text).identity };
  }

  /** Runs `tidegate login`, and follows its link as the provider's account. */
  async function logIn(home: ProjectFolder, edit?: (url: URL) => void) {
    const child = home.spawn('dist/tidegate.cjs', ['login']);
    const output = printed(child, /Signed in as .*|error.*/i);
    const closed = once(child, 'close');
    await new Visitor().visit(/http:\S+/.exec(await printed(child, /challenge=\w+\n/))![0], edit);
    return { output: await output, status: (await closed)[0] };
  }

  function newHome() {
    const home = new ProjectFolder();
    home.env = { TIDEGATE_URL: world.api.url, XDG_CONFIG_HOME: home.path };
    return home;
  }

  it("signs a browser in with its groups' rights, and comes back to the page", async () => {
    const engineer = await signIn();
    expect(engineer.page.url.pathname).toBe('/jobs/nightly');
    expect(engineer.identity).toEqual({
      name: 'Test Engineer <engineer@example.com>',
      role: 'operator',
      read_rows: true,
      tables: null,
      passed_only: false,
    });
    provider.account = 'analyst';
    expect((await signIn()).identity).toEqual({
      name: 'analyst@example.com',
      role: 'viewer',
      read_rows: true,
      tables: ['gold'],
      passed_only: true,
    });
  });

  it.each([
    ['another audience', { claims: { aud: 'another' } }, '"aud"'],
    ['another issuer', { claims: { iss: 'https://other.example.com' } }, '"iss"'],
    ['another nonce', { claims: { nonce: 'another' } }, '"nonce"'],
    ['an expiry that is over', { claims: { exp: 1_000_000_000 } }, '"exp"'],
    ['a wrong signature', { isSignedByOther: true }, 'signature'],
  ])('gives nothing for an ID token with %s', async (_, forgery, cause) => {
    provider.forgery = forgery;
    expect(await signIn()).toMatchObject({
      page: { status: 401, text: expect.stringContaining(cause) },
      identity: null,
    });
  });

  it('takes an ID token that is signed again unchanged, so those refusals are of what was changed', async () => {
    provider.forgery = {};
    expect((await signIn()).identity).not.toBeNull();
  });

  it('gives nothing for a wrong state, in another browser, or for the same answer again', async () => {
    const wrongState = await signIn(
      (url) => url.pathname.endsWith('/callback') && url.searchParams.set('state', 'another'),
    );
    expect(wrongState).toMatchObject({
      page: { status: 401, text: expect.stringContaining('"state"') },
      identity: null,
    });

    let answer = '';
    const { visitor } = await signIn((url) => (answer = url.pathname.endsWith('/callback') ? url.href : answer));
    for (const other of [visitor, new Visitor()]) expect((await other.visit(answer)).status).toBe(401);
  });

  it('gives nothing to someone in no group, and says so', async () => {
    provider.account = 'visitor';
    expect(await signIn()).toMatchObject({
      page: { status: 403, text: expect.stringContaining('visitor@example.com is in no group') },
      identity: null,
    });
    expect(await logIn(newHome())).toMatchObject({ status: 1, output: expect.stringContaining('is in no group') });
  });

  it('sends nobody on to another site', async () => {
    for (const next of ['//example.com', '/\\example.com', 'https://example.com', '/\t/example.com'])
      expect((await fetch(route(`/sso/start?next=${encodeURIComponent(next)}`), { redirect: 'manual' })).status).toBe(
        400,
      );
  });

  it("signs the command in, whose changes then have the person's name, until it is signed out", async () => {
    await goodNight(world, example());
    const home = newHome();
    expect(await logIn(home)).toMatchObject({
      status: 0,
      output: expect.stringContaining('You have the role operator, and can read rows.'),
    });
    const [file] = readdirSync(home.file('tidegate/logins'));
    expect(statSync(home.file('tidegate/logins', file!)).mode & 0o777).toBe(0o600);
    expect((await home.cli(['pause', 'nightly'])).status).toBe(0);
    expect((await world.api.ok('GET', '/audit?limit=2')).items).toMatchObject([
      { actor: 'Test Engineer <engineer@example.com>', action: 'job.pause' },
      { actor: 'Test Engineer <engineer@example.com>', action: 'person.sign_in' },
    ]);

    expect(await world.api.ok('DELETE', '/sso/people/Engineer@example.com')).toEqual({ sessions: 1 });
    expect((await home.cli(['jobs'])).stderr).toContain('Your sign-in has ended. To sign in again: tidegate login');
    await logIn(home);
    expect((await home.cli(['logout'])).stdout).toContain('Signed out');
    expect([readdirSync(home.file('tidegate/logins')), await world.database.rows('SELECT FROM sessions')]).toEqual([
      [],
      [],
    ]);
  });

  it("gives nothing for a command's code without its verifier, or as a session", async () => {
    let code = '';
    const takeCode = (url: URL) => {
      code = url.searchParams.get('code') ?? code;
      if (url.port === '1024') url.href = route('/session');
    };
    await new Visitor().visit(route(`/sso/start?port=1024&challenge=${'0'.repeat(64)}`), takeCode);
    expect((await world.api.request('POST', '/sso/login', { code, verifier: 'a guess' })).status).toBe(401);
    const cookie = `tidegate_session${new URL(world.api.url).port}=${code}`;
    expect((await fetch(route('/jobs'), { headers: { cookie } })).status).toBe(401);
    expect(await world.database.rows('SELECT FROM sessions')).toHaveLength(1);
  });
});

it('starts, runs and takes tokens while the provider is down', async () => {
  const provider = await new TestProvider().start();
  provider.stop();
  const world = await startWorld(await ProjectFolder.create(MODE, provider.env));
  await goodNight(world, example());
  expect(await new Visitor().visit(`${world.api.url}/api/v1/sso/start`)).toMatchObject({
    status: 503,
    text: expect.stringContaining('Tokens work without it'),
  });
});

it('does not start with settings that are wrong', async () => {
  const env = {
    TIDEGATE_OIDC_ISSUER: 'https://id.example.com',
    TIDEGATE_OIDC_CLIENT_ID: 'a',
    TIDEGATE_OIDC_GROUPS: '{ a: { role: boss } }',
  };
  expect(() => readSettings('.', { ...env, TIDEGATE_OIDC_GROUPS: '' })).toThrow('Set all three, or none.');
  expect(() => readSettings('.', { ...env, TIDEGATE_OIDC_ISSUER: 'http://id.example.com' })).toThrow(
    'must start with https://',
  );
  await expect(startWorld(await ProjectFolder.create(MODE, env))).rejects.toThrow(
    'TIDEGATE_OIDC_GROUPS is wrong at a.role',
  );
});
