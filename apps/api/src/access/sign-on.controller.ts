import { Body, Controller, Delete, Get, Inject, Post, Query, Req, Res, UseFilters } from '@nestjs/common';
import { type Identity, isLogin, OidcProvider, SessionStore } from '@tidegate/access';
import { required, type Settings, TidegateError } from '@tidegate/core';
import { ProcessState, SETTINGS } from '@tidegate/runtime';
import type { Request, Response } from 'express';
import { z } from 'zod';
import { Answers } from '../http/answers.decorator.js';
import { type Reasoned, reasonSchema } from '../http/common.schemas.js';
import { Name } from '../http/route.params.js';
import { loginRequestSchema, loginSchema, signedOutSchema, signOnRequestSchema } from './access.schemas.js';
import { Caller } from './auth.guard.js';
import { RequestLimiter } from './request.limiter.js';
import { bearerOf, setSession } from './session.cookie.js';
import { keepPending, takePending } from './sign-on.cookie.js';
import { SignOnFilter } from './sign-on.filter.js';

/** Each provider adds parameters of its own to its answer. */
const providerAnswerSchema = z.looseObject({ code: z.string().optional(), state: z.string().optional() });

/** Single sign-on by OpenID Connect, for the console and for `tidegate login`. */
@Controller('sso')
export class SignOnController {
  constructor(
    private readonly provider: OidcProvider,
    private readonly sessions: SessionStore,
    private readonly limiter: RequestLimiter,
    private readonly state: ProcessState,
    @Inject(SETTINGS) private readonly settings: Settings,
  ) {}

  @Get('start')
  @Answers('open', 'Send a browser to the provider, to sign in', z.string(), 302)
  @UseFilters(SignOnFilter)
  async startSignOn(
    @Query({ schema: signOnRequestSchema }) request: z.output<typeof signOnRequestSchema>,
    @Res() response: Response,
  ) {
    const { url, secrets } = await this.provider.begin(this.redirectUri);
    keepPending(response, { secrets, request }, this.publicUrl);
    response.redirect(url.href);
  }

  @Get('callback')
  @Answers('open', "Take the provider's answer, and send the browser on to the console or the command", z.string(), 302)
  @UseFilters(SignOnFilter)
  async finishSignOn(
    @Query({ schema: providerAnswerSchema }) _answer: unknown,
    @Req() request: Request,
    @Res() response: Response,
  ) {
    const pending = takePending(request, response, this.publicUrl);
    const answer = new URL(this.redirectUri);
    answer.search = new URL(request.originalUrl, answer).search;
    const { next = '/', port, challenge } = pending.request;
    const signIn = async () =>
      this.sessions.openForPerson(await this.provider.finish(answer, pending.secrets), challenge);
    if (port === undefined) {
      setSession(request, response, await signIn(), this.publicUrl);
      response.redirect(next);
      return;
    }

    // The command waits for this request, so it is told of a refusal too.
    const command = new URL(`http://127.0.0.1:${port}/`);
    try {
      command.searchParams.set('code', await signIn());
    } catch (error) {
      if (!(error instanceof TidegateError)) throw error;
      command.searchParams.set('error', error.message);
    }
    response.redirect(command.href);
  }

  @Post('login')
  @Answers('open', 'Exchange the code that `tidegate login` was sent for a bearer token', loginSchema)
  async redeemLogin(
    @Body({ schema: loginRequestSchema }) { code, verifier }: z.output<typeof loginRequestSchema>,
    @Req() request: Request,
  ) {
    const redeem = async () => (this.provider.isConfigured ? this.sessions.redeemLogin(code, verifier) : undefined);
    const login = await this.limiter.checkSecret(request, code, redeem);
    if (!login)
      throw new TidegateError('unauthorized', 'This code is wrong, used or too old. Sign in again: tidegate login');
    return login;
  }

  @Delete('login')
  @Answers('open', 'End the login whose bearer token is sent', signedOutSchema)
  async endLogin(@Req() request: Request) {
    const token = bearerOf(request);
    return { sessions: token !== undefined && isLogin(token) ? await this.sessions.close(token) : 0 };
  }

  @Delete('people/:name')
  @Answers('admin', 'End all sessions and logins of a person, by account', signedOutSchema)
  async signOutPerson(
    @Name() account: string,
    @Query({ schema: reasonSchema }) { reason }: Reasoned,
    @Caller() { name }: Identity,
  ) {
    return { sessions: await this.sessions.closeAllOf(account, { name, reason }) };
  }

  private get publicUrl(): string {
    return this.settings.publicUrl ?? required(this.state.apiUrl, 'the address of the API');
  }

  private get redirectUri(): string {
    return `${this.publicUrl}/api/v1/sso/callback`;
  }
}
