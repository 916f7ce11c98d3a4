import { applyDecorators, HttpCode } from '@nestjs/common';
import { ApiExtension, ApiOperation, ApiResponse } from '@nestjs/swagger';
import type { z } from 'zod';
import { type Access, Needs } from '../access/auth.guard.js';
import { rowDecisionOf } from '../access/row.decisions.js';
import { problemDetailsSchema } from './common.schemas.js';

/** Puts in the OpenAPI document how the route deals with a caller's limits. */
const publishRowDecision: MethodDecorator = (target, handler, descriptor) => {
  const decision = rowDecisionOf(String(handler));
  if (decision) ApiExtension('x-rows', decision)(target, handler, descriptor);
};

/** Declares who may call a route, the status that it answers with, and its entry in the OpenAPI document. */
export function Answers(access: Access, summary: string, standardSchema: z.ZodType, status = 200) {
  const operation = access === 'open' ? { summary, security: [] } : { summary, description: `Needs: ${access}` };
  return applyDecorators(
    Needs(access),
    HttpCode(status),
    ApiOperation(operation),
    ApiExtension('x-access', access),
    publishRowDecision,
    ApiResponse({ status, description: 'Done', standardSchema }),
    ApiResponse({ status: 'default', description: 'An error', standardSchema: problemDetailsSchema }),
  );
}
