import { setTimeout } from 'node:timers/promises';
import {
  type Context,
  defaultTextMapGetter,
  ROOT_CONTEXT,
  type Span as OtelSpan,
  SpanKind,
  SpanStatusCode,
  trace,
} from '@opentelemetry/api';
import { W3CTraceContextPropagator } from '@opentelemetry/core';
import { OTLPTraceExporter as JsonExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as ProtobufExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import { BasicTracerProvider, BatchSpanProcessor, type SpanExporter } from '@opentelemetry/sdk-trace-base';
import { type ErrorReporter, messageOf, packageVersion, TidegateError, type TraceSettings } from '@tidegate/core';
import type { Span, SpanOptions } from './span.js';

/** How long a process that stops waits for the collector to take its last spans. */
const LAST_EXPORT_MS = 1000;

const KINDS = { server: SpanKind.SERVER, producer: SpanKind.PRODUCER, consumer: SpanKind.CONSUMER };

/** Makes spans with OpenTelemetry's SDK, and sends them in the background. It registers nothing globally. */
export class OtelExporter {
  private readonly provider: BasicTracerProvider;

  constructor({ url, protocol }: TraceSettings, report: ErrorReporter) {
    const exporter = protocol === 'http/json' ? new JsonExporter({ url }) : new ProtobufExporter({ url });
    const own = resourceFromAttributes({ 'service.name': 'tidegate', 'service.version': packageVersion() });
    this.provider = new BasicTracerProvider({
      resource: defaultResource()
        .merge(own)
        .merge(detectResources({ detectors: [envDetector] })),
      spanProcessors: [new BatchSpanProcessor(reportingFailures(exporter, report))],
    });
  }

  /** Starts a span under the one that `traceparent` names. Without a valid one, it starts a trace. */
  start(name: string, traceparent: string | null | undefined, options: SpanOptions): Span {
    const parent = new W3CTraceContextPropagator().extract(ROOT_CONTEXT, { traceparent }, defaultTextMapGetter);
    return this.startIn(parent, name, options);
  }

  async close(): Promise<void> {
    // A failure has been reported by the exporter.
    const sent = this.provider.shutdown().catch(() => undefined);
    await Promise.race([sent, setTimeout(LAST_EXPORT_MS, undefined, { ref: false })]);
  }

  private startIn(parent: Context, name: string, { attributes, kind, startTime }: SpanOptions = {}): Span {
    const tracer = this.provider.getTracer('tidegate', packageVersion());
    return this.wrap(tracer.startSpan(name, { attributes, startTime, kind: kind && KINDS[kind] }, parent));
  }

  private wrap(span: OtelSpan): Span {
    const { traceId, spanId, traceFlags } = span.spanContext();
    return {
      traceId,
      spanId,
      traceparent: `00-${traceId}-${spanId}-${traceFlags.toString(16).padStart(2, '0')}`,
      startChild: (name, options) => this.startIn(trace.setSpan(ROOT_CONTEXT, span), name, options),
      annotate: (attributes) => span.setAttributes(attributes),
      rename: (name) => span.updateName(name),
      fail: (code) => span.setAttribute('error.type', code).setStatus({ code: SpanStatusCode.ERROR, message: code }),
      end: (time) => span.end(time),
    };
  }
}

/** The SDK drops the spans that it can't send, and by itself tells nobody. */
function reportingFailures(exporter: SpanExporter, report: ErrorReporter): SpanExporter {
  return {
    shutdown: () => exporter.shutdown(),
    export: (spans, done) =>
      exporter.export(spans, (result) => {
        const problem =
          result.error && `The collector did not take some spans, which are lost: ${messageOf(result.error)}`;
        if (problem) report('sending traces', new TidegateError('delivery_failed', problem));
        done(result);
      }),
  };
}
