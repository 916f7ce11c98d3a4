import { type Place, TidegateError } from '@tidegate/core';
import { type Column, parseSchema, type ProgramDefinition, type ProgramSource } from '@tidegate/sql';

/** A call of `read_program`, with what the project says of that program. */
export interface CheckedProgram {
  name: string;
  definition: ProgramDefinition;
  /** The columns of the program's output, if the project declares them. */
  columns: Column[] | undefined;
  at: Place;
}

/** A program that a worker is to start. */
export interface Command {
  /** The executable and its arguments. No shell reads them. */
  args: readonly string[];
  /** The project's variables for the environment, which may name secrets. */
  env: Readonly<Record<string, string>>;
  /** Tidegate's own variables for the environment. */
  variables?: Readonly<Record<string, string>>;
  timeoutMs?: number | undefined;
}

export interface CommandEnd {
  /** What went wrong, as a sentence without its full stop. Undefined where the command exited with 0. */
  problem: string | undefined;
  /** The last lines that the command printed, with secrets masked. */
  lastLines: string;
  /** A sentence that says how to see all that it printed. */
  howToSeeLog: string;
}

export function readProgramSource({ name, definition, at }: ProgramSource): CheckedProgram {
  if (!definition) throw programNotAllowed({ name, at });
  return {
    name,
    definition,
    columns: definition.schema === undefined ? undefined : parseSchema(definition.schema),
    at,
  };
}

/** The error for anything but a run that would start a program. */
export function programNotAllowed({ name, at }: Pick<CheckedProgram, 'name' | 'at'>): TidegateError {
  const message = `Only a run of a pipeline starts the program ${name}, and never a query, a condition or a preview. Read the table that it fills.`;
  return new TidegateError('program_not_allowed', message, { at });
}
