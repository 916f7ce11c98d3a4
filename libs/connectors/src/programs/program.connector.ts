import { notOnSpark, type ProgramSource } from '@tidegate/sql';
import type { Connector } from '../connector.js';
import { LOAD_ON_DUCKDB } from '../spark.refusal.js';
import { type ProgramCursor, ProgramPlanner } from './program.planner.js';
import { type CheckedProgram, programNotAllowed, readProgramSource } from './program.source.js';

/** `read_program`: the files that an executable writes, whole or as a stream that goes on from the program's own state. */
export const programConnector: Connector<ProgramSource, CheckedProgram, ProgramCursor> = {
  readOptions: readProgramSource,
  ignoredOptions: () => [],
  nameOf: ({ name }) => `program:${name}`,
  describe: ({ name }) => `the program ${name}`,
  streamIdentity: ({ name }) => `program ${name}`,
  mayBeSame: (a, b) => a.name === b.name,
  declaredShape: ({ columns }) => ({ columns: columns ?? [], open: columns === undefined }),
  probe: () => Promise.resolve(undefined),
  readWhole: (source) => Promise.reject(programNotAllowed(source)),
  newPlanner: (batch, runtime) => new ProgramPlanner(batch, runtime),

  // A program with no inputs gets its rows from somewhere else, and only running it shows whether there are new ones.
  newInputMarker: ({ definition }) => Promise.resolve(definition.inputs?.length ? undefined : Date.now()),

  requireSparkCanRead({ at }) {
    throw notOnSpark(at, 'read_program', LOAD_ON_DUCKDB);
  },
};
