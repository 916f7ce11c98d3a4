import { suggest, TidegateError } from '@tidegate/core';
import {
  isStorable,
  type ParsedQuery,
  parseSchema,
  type ProgramDefinition,
  type TableSource,
  typeName,
} from '@tidegate/sql';
import type { Findings } from '../findings.js';
import type { DefinitionOf } from '../project/definition.schema.js';

/** The project's programs by name. What is wrong with one goes to the findings, and that program is left without a schema. */
export function linkPrograms(
  all: readonly DefinitionOf<'program'>[],
  findings: Findings,
): Map<string, ProgramDefinition> {
  const programs = new Map<string, ProgramDefinition>();
  for (const { name, body } of all) {
    const problem = problemWithSchema(body.schema);
    if (problem)
      findings.error('invalid_value', `In the schema of the program ${name}: ${problem}`, ['programs', name, 'schema']);
    programs.set(name, problem ? { ...body, schema: undefined } : body);
  }
  return programs;
}

function problemWithSchema(schema: string | undefined): string | undefined {
  try {
    const unstorable = schema === undefined ? undefined : parseSchema(schema).find(({ type }) => !isStorable(type));
    return unstorable && `no file can hold ${typeName(unstorable.type)}. Write "${unstorable.name}" as STRING.`;
  } catch (error) {
    if (error instanceof TidegateError) return error.reason;
    throw error;
  }
}

/**
 * Gives each `read_program` of a query its program, and adds the program's inputs to the query's sources, ahead of all
 * others. From there on they are tables that the dataset reads, for its order, its gates and its lineage.
 */
export function attachPrograms(
  { sources }: ParsedQuery,
  programs: ReadonlyMap<string, ProgramDefinition>,
  findings: Findings,
): void {
  for (const call of sources.filter((source) => source.kind === 'program')) {
    const { name, at } = call;
    call.definition = programs.get(name);
    if (!call.definition) {
      findings.error(
        'unknown_program',
        `There is no "${name}" under "programs". ${suggest(name, programs.keys())}`,
        at,
      );
    }
    const inputs = (call.definition?.inputs ?? []).map((written, index): TableSource => ({
      kind: 'table',
      parts: written.split('.'),
      stream: false,
      quarantine: false,
      bounds: [],
      givenTo: { program: name, as: written },
      at: findings.locate(['programs', name, 'inputs', index]) ?? at,
    }));
    sources.unshift(...inputs);
  }
}
