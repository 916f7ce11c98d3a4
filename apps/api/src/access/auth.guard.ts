import { type CanActivate, createParamDecorator, type ExecutionContext, Injectable } from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import { type Identity, type Role, ROLES, SessionStore, TokenStore } from '@tidegate/access';
import { required, TidegateError } from '@tidegate/core';
import type { Request } from 'express';
import { z } from 'zod';
import { RequestLimiter } from './request.limiter.js';
import { sessionOf } from './session.cookie.js';

/** What a route asks of a token. `rows` is the right to read rows, which any role can have or lack. */
export type Access = Role | 'rows' | `${Role}+rows` | 'open';

/** Says what a route asks of a token. */
export const Needs = Reflector.createDecorator<Access>();

/** Says what a route asks of a token where the request is a dry run, if that is less than it `Needs` otherwise. */
export const DryRunNeeds = Reflector.createDecorator<Access>();

const callers = new WeakMap<Request, Identity>();

/** The identity behind the request. */
export const Caller = createParamDecorator((_: unknown, context: ExecutionContext) =>
  required(callers.get(context.switchToHttp().getRequest()), 'a caller'),
);

/** Finds out who sent a request, counts it against their rate limit, and checks that they may use the route. */
@Injectable()
export class AuthGuard implements CanActivate {
  constructor(
    private readonly reflector: Reflector,
    private readonly tokens: TokenStore,
    private readonly sessions: SessionStore,
    private readonly limiter: RequestLimiter,
  ) {}

  async canActivate(context: ExecutionContext): Promise<boolean> {
    const request = context.switchToHttp().getRequest<Request>();
    const access = this.accessFor(context, request);
    if (access === 'open') return true;
    const caller = await this.identify(request);
    await this.limiter.count(caller.name);
    requireAccess(caller, access);
    callers.set(request, caller);
    return true;
  }

  private accessFor(context: ExecutionContext, { query }: Request): Access {
    const declared = (key: string) => this.reflector.get<Access | undefined>(key, context.getHandler());
    const isDryRun = z.stringbool().safeParse(query.dry_run).data === true;
    const ofDryRun = isDryRun ? declared(DryRunNeeds.KEY) : undefined;
    // A route that doesn't say what it needs is for admins only.
    return ofDryRun ?? declared(Needs.KEY) ?? 'admin';
  }

  /** The identity behind the request's bearer token or, if it has none, behind its session cookie. */
  private async identify(request: Request): Promise<Identity> {
    const token = /^Bearer +(\S.*)$/i.exec(request.headers.authorization ?? '')?.[1];
    if (token !== undefined) {
      const caller = await this.limiter.checkSecret(request, token, () => this.tokens.identify(token));
      if (!caller) throw unauthorized('The server does not know this token.');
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
    `${problem} Send "Authorization: Bearer TOKEN" or, with the command, set TIDEGATE_TOKEN.`,
  );
}

function requireAccess(caller: Identity, access: Access): void {
  const forbidden = (need: string) =>
    new TidegateError(
      'forbidden',
      `This needs ${need}, which the token ${caller.name} lacks. Ask an admin for one that has it.`,
    );
  const higherRoles = ROLES.slice(ROLES.indexOf(caller.role) + 1);
  const missingRole = higherRoles.find((role) => access.startsWith(role));
  if (missingRole) throw forbidden(`the role ${missingRole}`);
  if (access.endsWith('rows') && !caller.read_rows) throw forbidden('the right to read rows');
}
