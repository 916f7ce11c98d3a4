import { createParamDecorator, type ExecutionContext, Param, Query } from '@nestjs/common';
import { nameSchema } from '@tidegate/definitions';
import type { Response } from 'express';
import { changeQuerySchema, lookupSchema } from './request.schemas.js';

export const NewName = () => Param('name', { schema: nameSchema });
export const Name = () => Param('name', { schema: lookupSchema });
export const How = () => Query({ schema: changeQuerySchema });

/** A signal that aborts when the caller goes away, so that its query stops. */
export const WhileConnected = createParamDecorator((_: unknown, context: ExecutionContext) => {
  const gone = new AbortController();
  context
    .switchToHttp()
    .getResponse<Response>()
    .once('close', () => gone.abort());
  return gone.signal;
});
