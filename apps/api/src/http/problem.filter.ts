import { STATUS_CODES } from 'node:http';
import { type ArgumentsHost, Catch, type ExceptionFilter, HttpException, Inject } from '@nestjs/common';
import {
  DATABASE_LOST,
  DatabaseLost,
  type ErrorReporter,
  explainDiskError,
  MAX_BODY_MB,
  messageOf,
  TidegateError,
} from '@tidegate/core';
import { REPORTER } from '@tidegate/runtime';
import type { Request, Response } from 'express';
import type { z } from 'zod';
import { TooManyRequests } from '../access/request.limiter.js';
import type { problemDetailsSchema } from './common.schemas.js';

export type ProblemDetails = z.output<typeof problemDetailsSchema>;

/**
 * For each HTTP status, the codes of the errors that get it. Any other code is about what the request asks for, and
 * gets 422.
 */
const CODES_BY_STATUS: Readonly<Record<number, readonly string[]>> = {
  400: ['invalid_request'],
  401: ['unauthorized'],
  403: ['forbidden', 'source_not_deployed'],
  404: [
    'job_not_found',
    'pipeline_not_found',
    'run_not_found',
    'destination_not_found',
    'alert_not_found',
    'token_not_found',
    'rule_not_found',
    'table_not_found',
    'hold_not_found',
    'backfill_not_found',
    'erasure_not_found',
    'person_not_found',
    'sso_not_configured',
  ],
  409: [
    'changed_meanwhile',
    'owned_elsewhere',
    'token_exists',
    'run_finished',
    'run_not_finished',
    'nothing_to_repair',
    'repair_blocked',
    'pipeline_busy',
    'table_in_use',
  ],
  429: ['too_many_requests', 'too_many_sign_ins'],
  500: ['storage_failed', 'file_damaged', 'worker_lost'],
  502: ['delivery_failed'],
  503: ['not_ready', 'sso_unavailable'],
};

export function statusOfCode(code: string): number {
  for (const [status, codes] of Object.entries(CODES_BY_STATUS)) {
    if (codes.includes(code)) return Number(status);
  }
  return 422;
}

/** Turns every error into RFC 9457 problem details. */
@Catch()
export class ProblemFilter implements ExceptionFilter {
  constructor(@Inject(REPORTER) private readonly report: ErrorReporter) {}

  catch(error: unknown, host: ArgumentsHost): void {
    const request = host.switchToHttp().getRequest<Request>();
    const response = host.switchToHttp().getResponse<Response>();
    // A caller that goes away leaves no error of its own on the response.
    if (response.destroyed && !response.errored) return;
    const problem = describe(explainDiskError(error));
    if (problem.status === 500) this.report(`answering ${request.method} ${request.path}`, error);
    // An answer that is under way can only be cut off, which tells the client that it is not whole.
    if (response.headersSent || response.destroyed) {
      response.destroy();
      return;
    }
    if (error instanceof TooManyRequests) {
      response.setHeader('Retry-After', error.seconds);
      this.report(`answering ${request.ip ?? ''}`, new TidegateError(error.code, error.complaint));
    }
    if (problem.status === 401) response.setHeader('WWW-Authenticate', 'Bearer');
    const body: ProblemDetails = { type: 'about:blank', title: STATUS_CODES[problem.status] ?? 'Error', ...problem };
    response.status(problem.status).type('application/problem+json').json(body);
  }
}

function describe(error: unknown): Omit<ProblemDetails, 'type' | 'title'> {
  if (error instanceof TidegateError) {
    const { code, message, details } = error;
    const problems = details.problems ?? (details.at && [error.toProblem()]);
    return { status: statusOfCode(code), code, detail: message, problems };
  }
  if (error instanceof DatabaseLost)
    return {
      status: 503,
      code: DATABASE_LOST,
      detail: "The server can't reach PostgreSQL. See whether the request took effect, once it is back.",
    };
  const status = statusOfFrameworkError(error);
  if (status === 413)
    return {
      status,
      code: 'body_too_large',
      detail: `A request can have ${MAX_BODY_MB} MB at most. Send less at a time.`,
    };
  if (status < 500)
    return { status, code: status === 404 ? 'route_not_found' : 'invalid_request', detail: messageOf(error) };
  return { status: 500, code: 'internal_error', detail: 'The server failed. Its log has the cause.' };
}

/** The status that one of Nest's errors carries, or one of Express's body parser. Any other error gets 500. */
function statusOfFrameworkError(error: unknown): number {
  if (error instanceof HttpException) return error.getStatus();
  if (error instanceof Error && 'status' in error && typeof error.status === 'number') return error.status;
  return 500;
}
