import type { Environment } from './environment.js';
import { TidegateError } from './errors.js';

// The settings of traces and lineage have the names that OpenTelemetry and OpenLineage give them, and not our prefix.

/** Where traces go. The exporter reads its headers, timeout and the like from the environment itself. */
export interface TraceSettings {
  url: string;
  protocol: 'http/protobuf' | 'http/json';
}

/** Where OpenLineage events go. */
export interface LineageSettings {
  url: string;
  apiKey: string | undefined;
  /** The namespace of the jobs. */
  namespace: string;
}

const textOf = (env: Environment, name: string) => (env[name] ?? '').trim() || undefined;

const isTrue = (env: Environment, name: string) => textOf(env, name)?.toLowerCase() === 'true';

const isHttpUrl = (text: string) => /^https?:\/\//.test(text) && URL.canParse(text);

const joined = (base: string, path: string) => `${base.replace(/\/+$/, '')}/${path.replace(/^\/+/, '')}`;

/**
 * Reads the `OTEL_` settings. A cluster often sets them for all its programs, so one that Tidegate can't follow doesn't
 * stop the start. It turns traces off, with a warning.
 */
export function readTraceSettings(env: Environment): { traces?: TraceSettings; warning?: string } {
  const exporters = textOf(env, 'OTEL_TRACES_EXPORTER')?.split(/\s*,\s*/);
  if (isTrue(env, 'OTEL_SDK_DISABLED') || exporters?.includes('none')) return {};
  if (exporters && !exporters.includes('otlp'))
    return { warning: 'Traces are off, since OTEL_TRACES_EXPORTER is not otlp, the only exporter that Tidegate has.' };

  const base = textOf(env, 'OTEL_EXPORTER_OTLP_ENDPOINT') ?? (exporters && 'http://localhost:4318');
  const url = textOf(env, 'OTEL_EXPORTER_OTLP_TRACES_ENDPOINT') ?? (base && joined(base, 'v1/traces'));
  if (url === undefined) return {};
  if (!isHttpUrl(url))
    return { warning: "Traces are off, since the collector's endpoint is not a URL such as http://collector:4318." };

  const protocol =
    textOf(env, 'OTEL_EXPORTER_OTLP_TRACES_PROTOCOL') ?? textOf(env, 'OTEL_EXPORTER_OTLP_PROTOCOL') ?? 'http/protobuf';
  if (protocol === 'http/protobuf' || protocol === 'http/json') return { traces: { url, protocol } };
  return {
    warning: `Traces are off, since Tidegate can't send them by ${protocol}. Set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf, and use the collector's HTTP port.`,
  };
}

/** Reads the `OPENLINEAGE_` settings. Undefined means that no events are made. */
export function readLineageSettings(env: Environment): LineageSettings | undefined {
  const base = textOf(env, 'OPENLINEAGE_URL');
  if (base === undefined || isTrue(env, 'OPENLINEAGE_DISABLED')) return undefined;
  if (!isHttpUrl(base))
    throw new TidegateError('invalid_setting', 'OPENLINEAGE_URL must be a URL that starts with http:// or https://');
  const path = textOf(env, 'OPENLINEAGE_ENDPOINT') ?? 'api/v1/lineage';
  return {
    url: base.replace(/\/+$/, '').endsWith(path) ? base : joined(base, path),
    apiKey: textOf(env, 'OPENLINEAGE_API_KEY'),
    namespace: textOf(env, 'OPENLINEAGE_NAMESPACE') ?? 'tidegate',
  };
}
