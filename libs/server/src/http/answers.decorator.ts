import { applyDecorators, HttpCode } from '@nestjs/common';
import { ApiExtension, ApiOperation, ApiResponse } from '@nestjs/swagger';
import type { z } from 'zod';
import { type Access, Needs } from '../auth/auth.guard.js';
import { problemDetailsSchema } from './response.schemas.js';

/** The OpenAPI document leaves out the parameters of a method that has no types on record, and esbuild records none. */
const ListsParameters: MethodDecorator = (target, key, { value }) => {
  const count = typeof value === 'function' ? value.length : 0;
  Reflect.defineMetadata('design:paramtypes', Array<unknown>(count).fill(Object), target, key);
};

/** Gives a route who may call it, its status, and its entry in the OpenAPI document. */
export function Answers(access: Access, summary: string, standardSchema: z.ZodType, status = 200) {
  return applyDecorators(
    ListsParameters,
    Needs(access),
    HttpCode(status),
    ApiOperation({ summary, ...(access === 'open' ? { security: [] } : { description: `Needs: ${access}` }) }),
    ApiExtension('x-access', access),
    ApiResponse({ status, description: 'Done', standardSchema }),
    ApiResponse({ status: 'default', description: 'An error', standardSchema: problemDetailsSchema }),
  );
}
