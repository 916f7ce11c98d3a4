import { SESSION_DAYS } from '@tidegate/access';
import { TidegateError } from '@tidegate/core';
import { parseCookie } from 'cookie';
import type { Request, Response } from 'express';

/**
 * The cookie's name, which ends with the port. A browser sends a host's cookies to all its ports, so each server needs
 * its own name.
 */
function nameFor({ headers }: Request): string {
  const port = /:(\d+)$/.exec(headers.host ?? '')?.[1] ?? '';
  return `tidegate_session${port}`;
}

/**
 * Refuses a request that another site, or another port of this one, made the browser send. A page of another origin can
 * add the header X-Tidegate-Console only if CORS allows it, which this server never does. A GET changes nothing and
 * needs no such header, so that links work.
 */
export function requireOwnPage({ method, headers }: Request): void {
  const isForeign = !['same-origin', 'none', undefined].includes(headers['sec-fetch-site']);
  if (isForeign || (method !== 'GET' && headers['x-tidegate-console'] === undefined))
    throw new TidegateError(
      'forbidden',
      "Only the console's own pages can use its sign-in. Other programs send a bearer token.",
    );
}

/** The token in the request's `Authorization` header, if there is one. */
export function bearerOf({ headers }: Request): string | undefined {
  return /^Bearer +(\S.*)$/i.exec(headers.authorization ?? '')?.[1];
}

/** The session in the request's cookie, if there is one. Throws if the request didn't come from the console. */
export function sessionOf(request: Request): string | undefined {
  const session = parseCookie(request.headers.cookie ?? '')[nameFor(request)] || undefined;
  if (session !== undefined) requireOwnPage(request);
  return session;
}

/** Sets the session's cookie or, without a session, clears it. */
export function setSession(
  request: Request,
  response: Response,
  session: string | undefined,
  // Behind a TLS proxy, only the browser's `Origin` tells that the page is on HTTPS.
  pageUrl = request.headers.origin,
): void {
  const options = {
    httpOnly: true,
    sameSite: 'strict',
    path: '/api/',
    secure: pageUrl?.startsWith('https:'),
  } as const;
  if (session === undefined) response.clearCookie(nameFor(request), options);
  else response.cookie(nameFor(request), session, { ...options, maxAge: SESSION_DAYS * 86_400_000 });
}
