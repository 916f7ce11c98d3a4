import { type CallHandler, type ExecutionContext, Injectable, type NestInterceptor } from '@nestjs/common';
import { ROUTE_ARGS_METADATA, RouteParamtypes } from '@nestjs/common/internal';
import { listed } from '@tidegate/core';
import type { Request, Response } from 'express';
import { z } from 'zod';
import { addWarning } from './warning.header.js';

type Fields = Record<string, unknown>;
type Place = 'body' | 'query';

const PLACE_PAIRS: [Place, Place][] = [
  ['body', 'query'],
  ['query', 'body'],
];
/**
 * The fields that count in either place. A POST has them in its body, and a PUT or DELETE in its query. In the wrong
 * place, a dry run would be a real one.
 */
const MOVABLE = ['dry_run', 'reason'];
/** Pairs of fields that choose the same thing. Where a request has both, the first wins. */
const ALTERNATIVES: [string, string][] = [
  ['version', 'as_of'],
  ['tables', 'tags'],
];
/** Where `@ApiHeader` records a route's headers for the OpenAPI document. */
const DOCUMENTED_PARAMETERS = 'swagger/apiParameters';

const isFields = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/**
 * A route's schemas refuse unknown fields, but a route that has no schema for the query or the body never looks there.
 * What is sent there takes effect if it is `dry_run` or `reason`. For the rest, the answer has a warning.
 */
@Injectable()
export class StrayInputInterceptor implements NestInterceptor {
  intercept(context: ExecutionContext, next: CallHandler) {
    const request = context.switchToHttp().getRequest<Request>();
    const response = context.switchToHttp().getResponse<Response>();
    const schemas = { body: schemaOf(context, RouteParamtypes.BODY), query: schemaOf(context, RouteParamtypes.QUERY) };
    const body: unknown = request.body ?? {};
    const sent: Record<Place, Fields> = { body: isFields(body) ? body : {}, query: { ...request.query } };

    for (const [place, other] of PLACE_PAIRS) {
      const keys = Object.keys(sent[place]);
      if (schemas[place]) {
        warnOfAlternatives(response, keys);
        warnOfDroppedFields(response, schemas[place], keys);
        continue;
      }
      // The route doesn't read this place. Move what it would read in the other place, unless that has the field too.
      const moved = keys.filter((key) => MOVABLE.includes(key) && takes(schemas[other], key) && !(key in sent[other]));
      for (const key of moved) sent[other][key] = convert(key, sent[place][key], other);
      // Express defines `query` as a getter, so it can't be assigned.
      if (moved.length > 0 && isFields(body)) Object.defineProperty(request, other, { value: sent[other] });

      const ignored = keys.filter((key) => !moved.includes(key)).map((key) => `"${key}"`);
      if (ignored.length > 0)
        addWarning(response, `This route reads no ${place}, so ${listed(ignored)} had no effect.`);
    }
    if (request.method === 'POST' && request.get('Idempotency-Key') && !takesIdempotencyKey(context))
      addWarning(response, 'This route takes no Idempotency-Key, so sending the request again repeats it.');
    return next.handle();
  }
}

function warnOfAlternatives(response: Response, sentKeys: readonly string[]): void {
  for (const [winner, loser] of ALTERNATIVES) {
    if (sentKeys.includes(winner) && sentKeys.includes(loser))
      addWarning(response, `${loser} has no effect beside ${winner}.`);
  }
}

/** A schema that isn't strict drops the fields that it doesn't know. It is for a route that was released without one. */
function warnOfDroppedFields(response: Response, schema: z.ZodType, sentKeys: readonly string[]): void {
  if (!(schema instanceof z.ZodObject) || schema.def.catchall !== undefined) return;
  const dropped = sentKeys.filter((key) => !takes(schema, key)).map((key) => `"${key}"`);
  if (dropped.length > 0) addWarning(response, `This route doesn't read ${listed(dropped)}, so that had no effect.`);
}

/** The schema that the route's handler has for its body or its query, if it has one. */
function schemaOf(context: ExecutionContext, type: RouteParamtypes): z.ZodType | undefined {
  const metadata: unknown = Reflect.getMetadata(ROUTE_ARGS_METADATA, context.getClass(), context.getHandler().name);
  // Nest keeps each parameter of a handler under the key "type:index".
  const parameters = Object.entries((metadata ?? {}) as Record<string, { schema?: z.ZodType }>);
  return parameters.find(([key]) => key.startsWith(`${type}:`))?.[1].schema;
}

const takes = (schema: z.ZodType | undefined, key: string) => schema instanceof z.ZodObject && key in schema.shape;

/** `dry_run` is text in a query, and a boolean in a body. What is neither true nor false is left for the schema to refuse. */
function convert(key: string, value: unknown, to: Place): unknown {
  if (key !== 'dry_run') return value;
  if (to === 'query') return typeof value === 'boolean' ? String(value) : value;
  return z.stringbool().safeParse(value).data ?? value;
}

function takesIdempotencyKey(context: ExecutionContext): boolean {
  const parameters = Reflect.getMetadata(DOCUMENTED_PARAMETERS, context.getHandler()) as
    { name?: string }[] | undefined;
  return parameters?.some(({ name }) => name === 'Idempotency-Key') ?? false;
}
