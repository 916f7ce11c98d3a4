import type { ErrorReporter, Settings } from '@tidegate/core';
import type { OtelExporter } from './otel.exporter.js';
import type { Span, SpanOptions } from './span.js';

/** Starts the spans in which a request, a run or a queue's message comes into this process. `inSpan` makes those below them. */
export class Tracing {
  private constructor(private readonly exporter: OtelExporter | undefined) {}

  /** The SDK is loaded only where traces are on. */
  static async open({ traces }: Settings, report: ErrorReporter): Promise<Tracing> {
    if (!traces) return new Tracing(undefined);
    const { OtelExporter } = await import('./otel.exporter.js');
    return new Tracing(new OtelExporter(traces, report));
  }

  /** Starts a span under the one that `traceparent` names, or else a trace. Undefined where traces are off. */
  start(name: string, traceparent: string | null | undefined, options: SpanOptions = {}): Span | undefined {
    return this.exporter?.start(name, traceparent, options);
  }

  async close(): Promise<void> {
    await this.exporter?.close();
  }
}

/** The id of the trace that a `traceparent` is in. */
export const traceIdOf = (traceparent: string | null) => traceparent?.split('-')[1] ?? null;
