import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Login } from '@tidegate/access';
import { counted, TidegateError } from '@tidegate/core';
import type { Served } from '../../../api/src/http/common.schemas.js';
import { ApiClient } from '../client/api.client.js';
import { forgetLogin, readLogin, saveLogin } from '../client/login.file.js';
import type { Context } from '../context.js';
import { describeRowRights } from '../output/grant.formatter.js';
import { formatTime, printable } from '../output/text.js';

const WAIT_MINUTES = 5;

/**
 * Signs in through the server's provider. The browser brings a code back to a port of this machine, and only this process
 * knows the verifier that turns that code into a token.
 */
export async function login(context: Context, { browser }: { browser: boolean }): Promise<void> {
  const url = serverOf(context);
  const api = clientOf(url, undefined);
  const { sso } = await api.call<{ sso?: boolean }>('GET', ['session']);
  if (!sso)
    throw new TidegateError(
      'sso_not_configured',
      `${url} has no single sign-on. Ask an admin for a token, and set TIDEGATE_TOKEN.`,
    );

  const verifier = randomBytes(32).toString('base64url');
  const challenge = createHash('sha256').update(verifier).digest('hex');
  const listener = createServer().listen(0, '127.0.0.1');
  try {
    await once(listener, 'listening');
    const { port } = listener.address() as AddressInfo;
    const link = `${url}/api/v1/sso/start?port=${port}&challenge=${challenge}`;
    context.say(`To sign in, open this in a browser on this machine:\n${link}`);
    if (browser && process.stderr.isTTY) void openBrowser(link);

    const body = { code: await codeFrom(listener), verifier };
    const { token, ...made } = await api.call<Served<Login>>('POST', ['sso', 'login'], { body, once: true });
    await saveLogin(url, token);
    if (context.settings.token)
      context.warn("TIDEGATE_TOKEN, or the target's token, is set. Commands use that, and not this sign-in.");
    context.print(
      made,
      ({ identity, expires_at }) =>
        `Signed in as ${printable(identity.name)}, until ${formatTime(expires_at)} UTC. You have the role ${identity.role}, and ${describeRowRights(identity)}.`,
    );
  } finally {
    listener.close().closeAllConnections();
  }
}

/** Ends this machine's login or, for an admin who names an account, all sessions of that person. */
export async function logout(context: Context, account: string | undefined): Promise<void> {
  if (account !== undefined) {
    const call = { query: context.why, once: true };
    const answer = await context.connect().call<{ sessions: number }>('DELETE', ['sso', 'people', account], call);
    context.print(answer, ({ sessions }) => `Ended ${counted(sessions, 'session')} of ${printable(account)}.`);
    return;
  }
  const url = serverOf(context);
  const token = await readLogin(url);
  // This machine forgets the token even if the server can't be told.
  await forgetLogin(url);
  const answer = token ? await clientOf(url, token).call('DELETE', ['sso', 'login']) : { sessions: 0 };
  context.print(answer, () => (token ? `Signed out of ${url}.` : `You were not signed in to ${url}.`));
}

function serverOf({ settings }: Context): string {
  if (settings.url) return settings.url.replace(/\/+$/, '');
  throw new TidegateError(
    'invalid_request',
    'There is no server to sign in to. Set TIDEGATE_URL, or name a target that has a url, with --target.',
  );
}

function clientOf(url: string, token: string | undefined): ApiClient {
  return new ApiClient({ find: () => Promise.resolve({ url, token }), lost: () => Promise.resolve(false) });
}

/** The link has been printed, so it doesn't matter if no browser opens. */
async function openBrowser(link: string): Promise<void> {
  const { default: open } = await import('open');
  await open(link).catch(() => undefined);
}

/** Waits for the browser to come back with a code, or with the reason that there is none. */
function codeFrom(listener: Server): Promise<string> {
  return new Promise((resolve, reject) => {
    const giveUp = () =>
      reject(new TidegateError('unauthorized', `Nobody signed in within ${WAIT_MINUTES} minutes. Try again.`));
    setTimeout(giveUp, WAIT_MINUTES * 60_000).unref();
    listener.on('request', (request, response) => {
      const parameters = new URLSearchParams(request.url?.replace(/^[^?]*/, ''));
      const code = parameters.get('code');
      const error = parameters.get('error');
      response.setHeader('content-type', 'text/plain; charset=utf-8');
      if (code !== null) response.end('You can close this page, and go back to the terminal.\n', () => resolve(code));
      else if (error === null) response.writeHead(404).end();
      else
        response.end(`You are not signed in. ${error}\n`, () =>
          reject(new TidegateError('unauthorized', printable(error))),
        );
    });
  });
}
