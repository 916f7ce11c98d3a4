import type { RequestOptions } from 'node:http';
import { systemCodeOf } from '@tidegate/core';
import { HttpProxyAgent } from 'http-proxy-agent';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { getProxyForUrl } from 'proxy-from-env';
import { resolveAllowed } from './address.guard.js';

const UNKNOWN_NAME_CODES = ['ENOTFOUND', 'EAI_AGAIN'];

/**
 * How a request gets to this URL: through the proxy that `HTTP_PROXY` or `HTTPS_PROXY` names, unless `NO_PROXY` excepts
 * it, or else directly. It throws for a link-local address either way. `signal` ends the connection to a proxy.
 */
export async function routeTo(url: URL, signal: AbortSignal): Promise<Pick<RequestOptions, 'agent' | 'lookup'>> {
  const proxy = getProxyForUrl(url.href);
  if (!/^https?:\/\//i.test(proxy)) return directRoute(url);
  // The setting can hold a password, so the message leaves its value out.
  if (!URL.canParse(proxy)) throw new Error('HTTP_PROXY or HTTPS_PROXY is not a URL such as http://proxy:3128.');

  await resolveAllowed(url).catch((error: unknown) => {
    // Behind a proxy, it is common that only the proxy can look up outside names.
    if (!UNKNOWN_NAME_CODES.includes(systemCodeOf(error) ?? '')) throw error;
  });
  const agent =
    url.protocol === 'https:' ? new HttpsProxyAgent(proxy, { signal }) : new HttpProxyAgent(proxy, { signal });
  return { agent };
}

async function directRoute(url: URL): Promise<Pick<RequestOptions, 'agent' | 'lookup'>> {
  const addresses = await resolveAllowed(url);
  return {
    agent: false,
    lookup: (_host, { all }, done) => done(null, all ? addresses : (addresses[0]?.address ?? ''), addresses[0]?.family),
  };
}
