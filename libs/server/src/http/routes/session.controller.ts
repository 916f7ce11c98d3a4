import { Body, Controller, Delete, Get, Inject, Post, Req, Res } from '@nestjs/common';
import type { Request, Response } from 'express';
import type { z } from 'zod';
import { requireOwnPage, sessionOf, setSession } from '../../auth/session.cookie.js';
import { SessionStore } from '../../auth/session.store.js';
import { Answers } from '../answers.decorator.js';
import { sessionSchema, signInSchema } from '../console.schemas.js';

@Controller('session')
export class SessionController {
  constructor(@Inject(SessionStore) private readonly sessions: SessionStore) {}

  @Get()
  @Answers('open', "Get whom this browser's cookie stands for, if anyone", sessionSchema)
  async getSession(@Req() request: Request) {
    const session = sessionOf(request);
    return { identity: (session && (await this.sessions.identify(session))) || null };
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
    const { session, identity } = await this.sessions.open(proof);
    setSession(request, response, session);
    return { identity };
  }

  @Delete()
  @Answers('open', 'Sign the console out', sessionSchema)
  async signOut(@Req() request: Request, @Res({ passthrough: true }) response: Response) {
    const session = sessionOf(request);
    if (session) await this.sessions.close(session);
    setSession(request, response, undefined);
    return { identity: null };
  }
}
