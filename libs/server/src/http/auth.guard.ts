import { type CanActivate, type ExecutionContext, Inject, Injectable } from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import { TidegateError } from '@tidegate/core';
import type { Request } from 'express';
import { TokenChecker } from './token.checker.js';

/** Marks a controller whose routes need no token. All others do. */
export const Open = Reflector.createDecorator<true>();

@Injectable()
export class AuthGuard implements CanActivate {
  constructor(
    @Inject(Reflector) private readonly reflector: Reflector,
    @Inject(TokenChecker) private readonly tokens: TokenChecker,
  ) {}

  async canActivate(context: ExecutionContext): Promise<boolean> {
    if (this.reflector.getAll(Open, [context.getClass()]).includes(true)) return true;
    const header = context.switchToHttp().getRequest<Request>().headers.authorization ?? '';
    const token = /^Bearer +(\S.*)$/i.exec(header)?.[1];
    if (token !== undefined && (await this.tokens.accepts(token))) return true;
    const problem = token === undefined ? 'The request has no token.' : 'The server does not know this token.';
    throw new TidegateError(
      'unauthorized',
      `${problem} Send "Authorization: Bearer TOKEN" or, with the command, set TIDEGATE_TOKEN.`,
    );
  }
}
