import { STATUS_CODES } from 'node:http';
import { type ArgumentsHost, Catch, type ExceptionFilter, HttpException, Inject } from '@nestjs/common';
import { type ErrorReporter, messageOf, TidegateError } from '@tidegate/core';
import type { Request, Response } from 'express';
import type { z } from 'zod';
import { REPORTER } from '../services.module.js';
import type { problemDetailsSchema } from './response.schemas.js';

export type ProblemDetails = z.output<typeof problemDetailsSchema>;

/** Any other code is about what the request asks for, and gets 422. */
const STATUSES = new Map(
  Object.entries({
    400: ['invalid_request'],
    401: ['unauthorized'],
    403: ['forbidden'],
    404: ['job', 'pipeline', 'run', 'destination', 'alert', 'token', 'rule', 'table'].map(
      (noun) => `${noun}_not_found`,
    ),
    502: ['delivery_failed'],
    409: [
      'changed_meanwhile',
      'owned_elsewhere',
      'token_exists',
      'run_finished',
      'run_not_finished',
      'nothing_to_repair',
      'repair_blocked',
      'pipeline_busy',
    ],
    500: ['storage_failed', 'out_of_memory'],
    503: ['not_ready'],
  }).flatMap(([status, codes]) => codes.map((code) => [code, Number(status)])),
);

const HTTP_CODES = new Map([
  [404, 'route_not_found'],
  [413, 'body_too_large'],
]);

/** Turns every error into RFC 9457 problem details. */
@Catch()
export class ProblemFilter implements ExceptionFilter {
  constructor(@Inject(REPORTER) private readonly report: ErrorReporter) {}

  catch(error: unknown, host: ArgumentsHost): void {
    const [request, response] = [
      host.switchToHttp().getRequest<Request>(),
      host.switchToHttp().getResponse<Response>(),
    ];
    if (response.destroyed) return;
    const problem = describe(error);
    if (problem.code === 'internal_error') this.report(`answering ${request.method} ${request.path}`, error);
    // An answer that is under way can only be cut off, which tells the client that it is not whole.
    if (response.headersSent) return void response.destroy();
    if (problem.status === 401) response.setHeader('WWW-Authenticate', 'Bearer');
    const body: ProblemDetails = { type: 'about:blank', title: STATUS_CODES[problem.status] ?? 'Error', ...problem };
    response.status(problem.status).type('application/problem+json').json(body);
  }
}

function describe(error: unknown): Omit<ProblemDetails, 'type' | 'title'> {
  if (error instanceof TidegateError) {
    const { code, message, details } = error;
    const problems = details.problems ?? (details.at && [error.toProblem()]);
    return { status: STATUSES.get(code) ?? 422, code, detail: message, problems };
  }
  // Nest's own errors, and those of Express's body parser.
  const parserStatus =
    error instanceof Error && 'status' in error && typeof error.status === 'number' ? error.status : 500;
  const status = error instanceof HttpException ? error.getStatus() : parserStatus;
  if (status < 500) return { status, code: HTTP_CODES.get(status) ?? 'invalid_request', detail: messageOf(error) };
  return { status: 500, code: 'internal_error', detail: 'The server failed. Its log has the cause.' };
}
