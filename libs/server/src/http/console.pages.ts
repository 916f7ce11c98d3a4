import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import type { NestExpressApplication } from '@nestjs/platform-express';
import { packageFile } from '@tidegate/core';
import type { NextFunction, Request, Response } from 'express';

/** The libraries that write their own styles are given the nonce. No script but our files can run. */
const policy = (nonce: string) =>
  [
    ...[
      "default-src 'none'",
      "script-src 'self'",
      `style-src 'self' 'nonce-${nonce}'`,
      "font-src 'self'",
      "img-src 'self' data:",
    ],
    ...["connect-src 'self'", "base-uri 'none'", "form-action 'none'", "frame-ancestors 'none'"],
  ].join('; ');

/** Serves the console's files, and its one page at every path that isn't the API's. */
export function serveConsole(app: NestExpressApplication): void {
  app.use((request: Request, response: Response, next: NextFunction) => {
    response.set({ 'X-Content-Type-Options': 'nosniff', 'Referrer-Policy': 'same-origin' });
    if (request.path.startsWith('/api/')) response.set('Cache-Control', 'no-store');
    if (
      !['GET', 'HEAD'].includes(request.method) ||
      /^\/(?:api|assets|healthz|readyz|metrics)(?:\/|$)/.test(request.path)
    ) {
      next();
      return;
    }
    const nonce = randomBytes(16).toString('base64');
    readFile(packageFile('dist/console/index.html'), 'utf8').then((page) => {
      response.set({ 'Content-Security-Policy': policy(nonce), 'Cache-Control': 'no-store' });
      response.type('html').send(page.replace('{nonce}', nonce));
    }, next);
  });
  app.useStaticAssets(packageFile('dist/console/assets'), {
    prefix: '/assets/',
    immutable: true,
    maxAge: '1y',
    dotfiles: 'allow',
  });
}
