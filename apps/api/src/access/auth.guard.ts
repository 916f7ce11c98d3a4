import { type CanActivate, createParamDecorator, type ExecutionContext, Injectable } from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import { type Identity, isLogin, type Role, ROLES, RowAccess, SessionStore, TokenStore } from '@tidegate/access';
import { required, TidegateError } from '@tidegate/core';
import { TableFinder } from '@tidegate/queries';
import type { Request } from 'express';
import { z } from 'zod';
import { RequestLimiter } from './request.limiter.js';
import { rowDecisionOf } from './row.decisions.js';
import { bearerOf, sessionOf } from './session.cookie.js';

/** What a route asks of a token. `rows` is the right to read rows, which any role can have or lack. */
export type Access = Role | 'rows' | `${Role}+rows` | 'open';

/** Says what a route asks of a token. */
export const Needs = Reflector.createDecorator<Access>();

/** Says what a route asks of a token where the request is a dry run, if that is less than it `Needs` otherwise. */
export const DryRunNeeds = Reflector.createDecorator<Access>();

const callers = new WeakMap<Request, Identity>();

const callerOf = (context: ExecutionContext) => required(callers.get(context.switchToHttp().getRequest()), 'a caller');

/** The identity behind the request. */
export const Caller = createParamDecorator((_: unknown, context: ExecutionContext) => callerOf(context));

/** The `RowAccess` of the identity behind the request. */
export const CallerRows = createParamDecorator(
  (_: unknown, context: ExecutionContext) => new RowAccess(callerOf(context)),
);

/** Finds out who sent a request, counts it against their rate limit, and checks that they may use the route. */
@Injectable()
export class AuthGuard implements CanActivate {
  constructor(
    private readonly reflector: Reflector,
    private readonly tokens: TokenStore,
    private readonly sessions: SessionStore,
    private readonly limiter: RequestLimiter,
    private readonly finder: TableFinder,
  ) {}

  async canActivate(context: ExecutionContext): Promise<boolean> {
    const request = context.switchToHttp().getRequest<Request>();
    const declared = (key: string) => this.reflector.get<Access | undefined>(key, context.getHandler());
    const { dry_run } = request.query;
    const isDryRun = dry_run !== undefined && z.stringbool().safeParse(dry_run).data === true;
    const ofDryRun = isDryRun ? declared(DryRunNeeds.KEY) : undefined;
    // A route that doesn't say what it needs is for admins only.
    const access = ofDryRun ?? declared(Needs.KEY) ?? 'admin';
    if (access === 'open') return true;
    const caller = await this.identify(request);
    await this.limiter.count(caller.name);
    requireAccess(caller, access);
    if (!ofDryRun) await this.applyLimits(new RowAccess(caller), context.getHandler().name, request);
    callers.set(request, caller);
    return true;
  }

  private async applyLimits(rows: RowAccess, handler: string, { params }: Request): Promise<void> {
    if (!rows.isLimited) return;
    const decision = rowDecisionOf(handler) ?? 'refused';
    if (decision === 'refused') rows.requireUnlimited('This request');
    if (decision === 'table') rows.requireRightToUnpassed((await this.finder.newest(String(params.name))).table_name);
  }

  /** The identity behind the request's bearer token or, if it has none, behind its session cookie. */
  private async identify(request: Request): Promise<Identity> {
    const token = bearerOf(request);
    if (token !== undefined && isLogin(token)) {
      const person = await this.limiter.checkSecret(request, token, () => this.sessions.identify(token));
      if (!person) throw new TidegateError('unauthorized', 'Your sign-in has ended. To sign in again: tidegate login');
      return person;
    }
    if (token !== undefined) {
      const caller = await this.limiter.checkSecret(request, token, () => this.tokens.identify(token));
      if (!caller) throw unauthorized(await this.tokens.whyRefused(token));
      return caller;
    }
    const session = sessionOf(request);
    const caller = session ? await this.sessions.identify(session) : undefined;
    if (!caller) throw unauthorized('The request has no token.');
    return caller;
  }
}

function unauthorized(problem: string): TidegateError {
  return new TidegateError(
    'unauthorized',
    `${problem} Send "Authorization: Bearer TOKEN" or, with the command, set TIDEGATE_TOKEN or run "tidegate login".`,
  );
}

function requireAccess(caller: Identity, access: Access): void {
  const forbidden = (need: string) =>
    new TidegateError('forbidden', `This needs ${need}, which ${caller.name} lacks. Ask an admin for it.`);
  const higherRoles = ROLES.slice(ROLES.indexOf(caller.role) + 1);
  const missingRole = higherRoles.find((role) => access.startsWith(role));
  if (missingRole) throw forbidden(`the role ${missingRole}`);
  if (access.endsWith('rows') && !caller.read_rows) throw forbidden('the right to read rows');
}
