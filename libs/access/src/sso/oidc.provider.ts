import { Inject, Injectable } from '@nestjs/common';
import { messageOf, type OidcSettings, type Settings, TidegateError } from '@tidegate/core';
import { SETTINGS } from '@tidegate/runtime';
import type { Configuration } from 'openid-client';
import { groupsIn, type Person, personOf } from './person.js';

const TIMEOUT_SECONDS = 10;

/** What ties the provider's answer to the browser that asked for it. */
export interface SignOnSecrets {
  state: string;
  nonce: string;
  verifier: string;
}

/** The library is loaded at the first sign-in, so that a server without single sign-on never loads it. */
const loadClient = () => import('openid-client');

/** Talks to the OpenID Connect provider. Only a sign-in does that, so all else works while the provider is down. */
@Injectable()
export class OidcProvider {
  private configuration: Configuration | undefined;

  constructor(@Inject(SETTINGS) private readonly settings: Settings) {}

  get isConfigured(): boolean {
    return this.settings.oidc !== undefined;
  }

  /** Where to send a browser so that it signs in, and the secrets that it must bring back to `redirectUri`. */
  async begin(redirectUri: string): Promise<{ url: URL; secrets: SignOnSecrets }> {
    const client = await loadClient();
    const configuration = await this.discover();
    const secrets = {
      state: client.randomState(),
      nonce: client.randomNonce(),
      verifier: client.randomPKCECodeVerifier(),
    };
    const url = client.buildAuthorizationUrl(configuration, {
      redirect_uri: redirectUri,
      scope: [...new Set(['openid', ...this.oidc.scopes.split(/[\s,]+/)])].join(' '),
      state: secrets.state,
      nonce: secrets.nonce,
      code_challenge: await client.calculatePKCECodeChallenge(secrets.verifier),
      code_challenge_method: 'S256',
    });
    return { url, secrets };
  }

  /** Checks the answer that the provider sent a browser back with, and tells who signed in. */
  async finish(answer: URL, { state, nonce, verifier }: SignOnSecrets): Promise<Person> {
    const client = await loadClient();
    const configuration = await this.discover();
    const { groupsClaim } = this.oidc;
    try {
      const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier };
      const tokens = await client.authorizationCodeGrant(configuration, answer, checks);
      const claims = tokens.claims();
      if (!claims) throw new Error('It has no ID token');
      // Many providers keep the profile and the groups out of the ID token.
      const isComplete = groupsIn(claims, groupsClaim) !== undefined && claims.email !== undefined;
      const canAsk = configuration.serverMetadata().userinfo_endpoint !== undefined;
      const more =
        isComplete || !canAsk ? {} : await client.fetchUserInfo(configuration, tokens.access_token, claims.sub);
      return personOf({ ...more, ...claims }, groupsClaim);
    } catch (error) {
      throw new TidegateError(
        'unauthorized',
        `The provider's answer was not accepted: ${describe(error)}. Sign in again.`,
      );
    }
  }

  private get oidc(): OidcSettings {
    if (this.settings.oidc) return this.settings.oidc;
    throw new TidegateError(
      'sso_not_configured',
      'This server has no single sign-on. Use a token, or have an admin set TIDEGATE_OIDC_ISSUER.',
    );
  }

  private async discover(): Promise<Configuration> {
    const { issuer, clientId, clientSecret } = this.oidc;
    const client = await loadClient();
    // By default the library trusts the connection to the provider, and doesn't check an ID token's signature.
    const execute = [client.enableNonRepudiationChecks];
    // eslint-disable-next-line @typescript-eslint/no-deprecated -- The settings allow http:// only on this machine.
    if (issuer.startsWith('http:')) execute.push(client.allowInsecureRequests);
    try {
      const options = { execute, timeout: TIMEOUT_SECONDS };
      this.configuration ??= await client.discovery(new URL(issuer), clientId, clientSecret, undefined, options);
      return this.configuration;
    } catch (error) {
      const message = `The provider at ${issuer} can't be used now: ${describe(error)}. Tokens work without it.`;
      throw new TidegateError('sso_unavailable', message);
    }
  }
}

/** The library's own messages are general. What went wrong is in the error's cause, or in the provider's error code. */
function describe(error: unknown): string {
  if (!(error instanceof Error)) return messageOf(error);
  if ('error' in error && typeof error.error === 'string')
    return `it says ${error.error.replace(/\W/g, '').slice(0, 60)}`;
  return error.cause instanceof Error ? error.cause.message : error.message;
}
