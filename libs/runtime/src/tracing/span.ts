import { AsyncLocalStorage } from 'node:async_hooks';
import { TidegateError } from '@tidegate/core';

/** What a span says of its work: ids, names, counts and codes. It must never have the value of a row. */
export type SpanAttributes = Readonly<Record<string, string | number | boolean | undefined>>;

export interface SpanOptions {
  attributes?: SpanAttributes;
  kind?: 'server' | 'producer' | 'consumer';
  /** By default the span starts now. */
  startTime?: Date;
}

/** A span that has started. */
export interface Span {
  readonly traceId: string;
  readonly spanId: string;
  /** The W3C header by which a span in another process can be this one's child. */
  readonly traceparent: string;
  startChild(name: string, options?: SpanOptions): Span;
  annotate(attributes: SpanAttributes): void;
  rename(name: string): void;
  /** Marks the span as failed. It takes an error's code, since a message can quote a row. */
  fail(code: string): void;
  end(time?: Date): void;
}

/** With traces off, no span is ever entered, and Node then keeps no context at all. */
const active = new AsyncLocalStorage<Span>();

/** The span that the calling code runs in, if traces are on and it runs in one. */
export function currentSpan(): Span | undefined {
  return active.getStore();
}

/** Runs `work` in a span that whoever calls this will end. */
export function enterSpan<Result>(span: Span, work: () => Result): Result {
  return active.run(span, work);
}

/** Runs `work` in a span, and ends that span with it. Without a span it just runs `work`. */
export async function untilEnd<Result>(span: Span | undefined, work: () => Promise<Result>): Promise<Result> {
  if (!span) return work();
  try {
    return await enterSpan(span, work);
  } catch (error) {
    span.fail(error instanceof TidegateError ? error.code : 'internal_error');
    throw error;
  } finally {
    span.end();
  }
}

/** Runs `work` in a child of the current span, if there is one. */
export function inSpan<Result>(name: string, attributes: SpanAttributes, work: () => Promise<Result>): Promise<Result> {
  return untilEnd(currentSpan()?.startChild(name, { attributes }), work);
}
