import { enterSpan, type Tracing } from '@tidegate/runtime';
import type { NextFunction, Request, Response } from 'express';

/**
 * Runs each request in a span, under the caller's if it sends a `traceparent`. A GET gets one only then, since consoles and
 * commands ask for the state of a run several times a second. The span has the route, and nothing that the caller wrote.
 */
export function requestSpans(tracing: Tracing) {
  return (request: Request, response: Response, next: NextFunction): void => {
    const { method } = request;
    const parent = request.get('traceparent');
    const isTraced = parent !== undefined || !['GET', 'HEAD'].includes(method);
    const span =
      isTraced && tracing.start(method, parent, { kind: 'server', attributes: { 'http.request.method': method } });
    if (!span) {
      next();
      return;
    }
    response.once('close', () => {
      const route = (request.route as { path?: string } | undefined)?.path;
      if (route) span.rename(`${method} ${route}`);
      span.annotate({ 'http.route': route, 'http.response.status_code': response.statusCode });
      if (response.statusCode >= 500) span.fail(String(response.statusCode));
      span.end();
    });
    enterSpan(span, next);
  };
}
