import { Body, Controller, Delete, Get, Post, Req, Res } from '@nestjs/common';
import { OidcProvider, SessionStore } from '@tidegate/access';
import { TidegateError } from '@tidegate/core';
import type { Request, Response } from 'express';
import type { z } from 'zod';
import { Answers } from '../http/answers.decorator.js';
import { sessionSchema, signInSchema } from './access.schemas.js';
import { RequestLimiter } from './request.limiter.js';
import { requireOwnPage, sessionOf, setSession } from './session.cookie.js';

@Controller('session')
export class SessionController {
  constructor(
    private readonly sessions: SessionStore,
    private readonly limiter: RequestLimiter,
    private readonly provider: OidcProvider,
  ) {}

  @Get()
  @Answers('open', "Get whom this browser's cookie stands for, if anyone", sessionSchema)
  async getSession(@Req() request: Request) {
    const session = sessionOf(request);
    const identity = session ? await this.sessions.identify(session) : undefined;
    return { identity: identity ?? null, sso: this.provider.isConfigured };
  }

  @Post()
  @Answers(
    'open',
    "Sign the console in, with a token or a link's code. It needs the header X-Tidegate-Console.",
    sessionSchema,
  )
  async signIn(
    @Body({ schema: signInSchema }) proof: z.output<typeof signInSchema>,
    @Req() request: Request,
    @Res({ passthrough: true }) response: Response,
  ) {
    requireOwnPage(request);
    const secret = 'token' in proof ? proof.token : proof.code;
    const opened = await this.limiter.checkSecret(request, secret, () => this.sessions.open(proof));
    if (!opened)
      throw new TidegateError(
        'unauthorized',
        'The server does not know this token. Check it, or ask an admin for a new one.',
      );
    setSession(request, response, opened.session);
    return { identity: opened.identity, sso: this.provider.isConfigured };
  }

  @Delete()
  @Answers('open', 'Sign the console out', sessionSchema)
  async signOut(@Req() request: Request, @Res({ passthrough: true }) response: Response) {
    const session = sessionOf(request);
    if (session) await this.sessions.close(session);
    setSession(request, response, undefined);
    return { identity: null, sso: this.provider.isConfigured };
  }
}
