import { TidegateError } from '@tidegate/core';
import { parseCookie } from 'cookie';
import type { Request, Response } from 'express';
import { z } from 'zod';
import { signOnRequestSchema } from './access.schemas.js';

const NAME = 'tidegate_sign_on';
const LIFETIME_MINUTES = 15;

const pendingSchema = z.object({
  secrets: z.object({ state: z.string(), nonce: z.string(), verifier: z.string() }),
  request: signOnRequestSchema,
});

/** A sign-in that is under way. The browser keeps it, so that any control plane can take the provider's answer. */
export type PendingSignOn = z.output<typeof pendingSchema>;

/** `lax` lets the cookie come along when the provider, which is another site, sends the browser back. */
function optionsFor(publicUrl: string) {
  return { httpOnly: true, sameSite: 'lax', path: '/api/v1/sso', secure: publicUrl.startsWith('https:') } as const;
}

export function keepPending(response: Response, pending: PendingSignOn, publicUrl: string): void {
  response.cookie(NAME, JSON.stringify(pending), { ...optionsFor(publicUrl), maxAge: LIFETIME_MINUTES * 60_000 });
}

/** Reads the sign-in that this browser began, and has the browser forget it. */
export function takePending(request: Request, response: Response, publicUrl: string): PendingSignOn {
  response.clearCookie(NAME, optionsFor(publicUrl));
  try {
    return pendingSchema.parse(JSON.parse(parseCookie(request.headers.cookie ?? '')[NAME] ?? ''));
  } catch {
    const message = `This browser has begun no sign-in at ${publicUrl} in the last ${LIFETIME_MINUTES} minutes. Go there, and sign in again.`;
    throw new TidegateError('unauthorized', message);
  }
}
