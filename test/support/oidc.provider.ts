import { once } from 'node:events';
import { createServer } from 'node:http';
import { decodeJwt, exportJWK, generateKeyPair, type JWTPayload, SignJWT } from 'jose';
import Provider from 'oidc-provider';
import { freePort } from './free.port.js';

const ACCOUNTS = {
  engineer: { name: 'Test Engineer', email: 'engineer@example.com', groups: ['data-team', 'all'] },
  analyst: { email: 'analyst@example.com', groups: ['analysts'] },
  visitor: { email: 'visitor@example.com', groups: ['all'] },
};

const GROUPS =
  '{ data-team: { role: operator, read_rows: true }, analysts: { role: viewer, tables: [gold], passed_only: true } }';

/** A real OpenID Connect provider on loopback. Whoever comes to its login page is signed in as `account`. */
export class TestProvider {
  account: keyof typeof ACCOUNTS = 'engineer';
  /** Changes the ID tokens that it gives out. */
  forgery: { claims?: JWTPayload; isSignedByOther?: boolean } | undefined;
  /** The settings of a server that uses this provider. */
  env: Record<string, string> = {};
  private readonly server = createServer();

  async start(): Promise<this> {
    const [port, serverPort] = [await freePort(), await freePort()];
    const issuer = `http://127.0.0.1:${port}`;
    const [own, other] = await Promise.all([0, 1].map(() => generateKeyPair('RS256', { extractable: true })));
    const provider = new Provider(issuer, {
      clients: [
        {
          client_id: 'tidegate',
          client_secret: 'the-secret',
          redirect_uris: [`http://127.0.0.1:${serverPort}/api/v1/sso/callback`],
        },
      ],
      jwks: { keys: [{ ...(await exportJWK(own!.privateKey)), kid: 'key' }] },
      cookies: { keys: ['of the test'] },
      claims: { email: ['email'], profile: ['name', 'groups'] },
      features: { devInteractions: { enabled: false } },
      ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
      findAccount: (_context, sub) => ({ accountId: sub, claims: () => ({ sub, ...ACCOUNTS[sub] }) }),
    });
    provider.use(async (context, next) => {
      await next();
      const body: any = context.body;
      if (!this.forgery || !body?.id_token) return;
      const key = (this.forgery.isSignedByOther ? other : own)!.privateKey;
      body.id_token = await new SignJWT({ ...decodeJwt(body.id_token), ...this.forgery.claims })
        .setProtectedHeader({ alg: 'RS256', kid: 'key' })
        .sign(key);
    });
    const signIn = async (request, response) => {
      const grant = new provider.Grant({ accountId: this.account, clientId: 'tidegate' });
      grant.addOIDCScope('openid profile email');
      await provider.interactionFinished(request, response, {
        login: { accountId: this.account },
        consent: { grantId: await grant.save() },
      });
    };
    const answer = provider.callback();
    this.server.on(
      'request',
      (request, response) => void (request.url!.startsWith('/interaction/') ? signIn : answer)(request, response),
    );
    await once(this.server.listen(port, '127.0.0.1'), 'listening');
    this.env = {
      TIDEGATE_PORT: String(serverPort),
      TIDEGATE_OIDC_ISSUER: issuer,
      TIDEGATE_OIDC_CLIENT_ID: 'tidegate',
      TIDEGATE_OIDC_CLIENT_SECRET: 'the-secret',
      TIDEGATE_OIDC_GROUPS: GROUPS,
    };
    return this;
  }

  stop(): void {
    this.server.close().closeAllConnections();
  }
}

/** As much of a browser as a sign-in needs: it follows redirects, and keeps cookies. */
export class Visitor {
  readonly cookies = new Map<string, string>();

  /** `edit` can change each address on the way. It gives the last answer. */
  async visit(start: string, edit: (url: URL) => void = () => undefined) {
    for (let url = new URL(start); ;) {
      edit(url);
      const cookie = [...this.cookies].map((pair) => pair.join('=')).join('; ');
      const response = await fetch(url, { redirect: 'manual', headers: { cookie } });
      for (const line of response.headers.getSetCookie()) {
        const [, name, value] = /^([^=]+)=([^;]*)/.exec(line)!;
        if (value) this.cookies.set(name!, value);
        else this.cookies.delete(name!);
      }
      const [next, text] = [response.headers.get('location'), await response.text()];
      if (!next) return { status: response.status, url, text };
      url = new URL(next, url);
    }
  }
}
