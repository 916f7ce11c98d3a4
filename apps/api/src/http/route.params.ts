import { createParamDecorator, type ExecutionContext, Param } from '@nestjs/common';
import { type Settings, TidegateError } from '@tidegate/core';
import type { Response } from 'express';
import { lookupSchema } from './common.schemas.js';
import { checked } from './schema.pipe.js';

/** The `:name` in a route's path, for something that is looked up. */
export const Name = () => Param('name', { schema: lookupSchema });

/**
 * How often a waiting caller is sent "102 Processing". Node's `fetch`, which the command uses, gives up after five
 * minutes without any answer.
 */
const SIGN_OF_LIFE_MS = 4 * 60_000;

/**
 * A signal that aborts when the caller goes away, so that its work stops. While the work lasts, as a check of a large lake
 * can, the caller is told now and then to keep waiting.
 */
export const WhileConnected = createParamDecorator((_: unknown, context: ExecutionContext) => {
  const response = context.switchToHttp().getResponse<Response>();
  const gone = new AbortController();
  const timer = setInterval(() => {
    if (!response.headersSent) response.writeProcessing();
  }, SIGN_OF_LIFE_MS).unref();
  const onClose = () => {
    clearInterval(timer);
    gone.abort();
  };
  // The caller can have gone already, while its token was being checked.
  if (response.closed) onClose();
  else response.once('close', onClose);
  return gone.signal;
});

/** Runs a query with a signal that aborts when its time is up, or when the caller goes away. */
export async function withQueryTimeLimit<T>(
  { querySeconds }: Settings,
  connected: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), querySeconds * 1000);
  const signal = AbortSignal.any([connected, late.signal]);
  try {
    return await work(signal);
  } catch (error) {
    if (!signal.aborted) throw error;
    throw new TidegateError(
      'query_timed_out',
      `The query was stopped after ${querySeconds} s (TIDEGATE_QUERY_SECONDS). Narrow it, or make it a materialized view.`,
    );
  } finally {
    clearTimeout(timer);
  }
}

export const KEY_HEADER = {
  name: 'Idempotency-Key',
  required: false,
  description: 'The same key again changes nothing, and gives the first answer, without the values of any rows.',
};

/** The checked idempotency key of a request. An empty header counts as none. */
export const keyOf = (header: string | undefined) =>
  header ? checked(lookupSchema, header, KEY_HEADER.name) : undefined;
