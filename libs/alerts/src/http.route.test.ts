// A route is only chosen here. No name is looked up, and nothing is connected to.
import dns from 'node:dns/promises';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { routeTo } from './http.route.js';

const route = () => routeTo(new URL('https://hooks.example.com/data'), new AbortController().signal);

beforeEach(() => {
  vi.stubEnv('https_proxy', 'http://127.0.0.1:3128').stubEnv('no_proxy', 'other.example.com');
});
afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

it('leaves a name that only the proxy knows to the proxy', async () => {
  vi.spyOn(dns, 'lookup').mockRejectedValue(Object.assign(new Error('Unknown'), { code: 'ENOTFOUND' }));
  expect((await route()).agent).toBeInstanceOf(HttpsProxyAgent);
});

it('has no route to a link-local address, not even through a proxy', async () => {
  vi.spyOn(dns, 'lookup').mockResolvedValue([{ address: 'fe80::1', family: 6 }] as never);
  await expect(route()).rejects.toThrow('link-local');
});
