import { type ArgumentsHost, Catch, type ExceptionFilter } from '@nestjs/common';
import { TidegateError } from '@tidegate/core';
import type { Response } from 'express';
import { statusOfCode } from '../http/problem.filter.js';

/** A person's browser shows the answers of a sign-in, so its errors are plain text. */
@Catch(TidegateError)
export class SignOnFilter implements ExceptionFilter {
  catch({ code, message }: TidegateError, host: ArgumentsHost): void {
    const response = host.switchToHttp().getResponse<Response>();
    response.status(statusOfCode(code)).type('text').send(`You are not signed in. ${message}\n`);
  }
}
