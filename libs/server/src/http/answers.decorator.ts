import { applyDecorators, HttpCode } from '@nestjs/common';
import { ApiOperation, ApiResponse } from '@nestjs/swagger';
import type { z } from 'zod';
import { problemDetailsSchema } from './response.schemas.js';

/** Gives a route its status, and its entry in the OpenAPI document. */
export function Answers(summary: string, standardSchema: z.ZodType, status = 200) {
  return applyDecorators(
    HttpCode(status),
    ApiOperation({ summary }),
    ApiResponse({ status, description: 'Done', standardSchema }),
    ApiResponse({ status: 'default', description: 'An error', standardSchema: problemDetailsSchema }),
  );
}
