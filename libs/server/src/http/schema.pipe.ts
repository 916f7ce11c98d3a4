import { type ArgumentMetadata, Injectable, type PipeTransform } from '@nestjs/common';
import { TidegateError } from '@tidegate/core';
import { describeIssues } from '@tidegate/definitions';
import { z } from 'zod';

/** Checks each argument against the schema of its decorator, in the same words as `tidegate.yml` is checked. */
@Injectable()
export class SchemaPipe implements PipeTransform {
  transform(value: unknown, { schema, type, data }: ArgumentMetadata): unknown {
    if (!(schema instanceof z.ZodType)) return value;
    const input = type === 'body' ? (value ?? {}) : value;
    return checked(schema, input, data);
  }
}

/** `name` is what to call the value where it is a single one, and not a map of keys. */
export function checked<Schema extends z.ZodType>(schema: Schema, value: unknown, name?: string): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const problems = describeIssues(schema, value, result.error, name ?? 'The body').map(({ code, message }) => ({
    code,
    message,
  }));
  throw new TidegateError('invalid_request', problems.map(({ message }) => message).join(' '), { problems });
}
