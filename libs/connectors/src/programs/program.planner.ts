import { mkdir, readFile, stat, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { MAX_PROGRAM_STATE_KB, TidegateError, toMilliseconds, unlessMissing } from '@tidegate/core';
import type { SourceRuntime } from '../connector.js';
import type { BatchFacts, PlannedRead, ReadRequest, SourcePlanner, StoredCursor } from '../source.planner.js';
import { readOutput } from './program.output.js';
import type { CheckedProgram, CommandEnd } from './program.source.js';

/** Where a stream of a program stands. It is stored as it is, in the checkpoint, and so commits with the batch's rows. */
export interface ProgramCursor extends StoredCursor {
  /** What the program left in its state file, in base64. Null where it left no file. */
  state: string | null;
}

type ProgramRequest = ReadRequest<CheckedProgram, ProgramCursor>;

/** Runs the programs of one batch. A program that the batch reads twice in the same way runs once. */
export class ProgramPlanner implements SourcePlanner<CheckedProgram, ProgramCursor> {
  private readonly reads = new Map<string, PlannedRead<ProgramCursor>>();

  constructor(
    private readonly batch: BatchFacts,
    private readonly runtime: SourceRuntime,
  ) {}

  async plan(request: ProgramRequest): Promise<PlannedRead<ProgramCursor>> {
    const read = this.reads.get(request.key) ?? (await this.run(request));
    this.reads.set(request.key, read);
    return read;
  }

  private async run(request: ProgramRequest): Promise<PlannedRead<ProgramCursor>> {
    const { source, stream, cursor } = request;
    const { command, env = {}, timeout } = source.definition;
    const folder = await this.runtime.scratch.newPath();
    const variables = {
      TIDEGATE_INPUT: path.join(folder, 'input'),
      TIDEGATE_OUTPUT: path.join(folder, 'output'),
      TIDEGATE_STATE: path.join(folder, 'state'),
    };
    await mkdir(variables.TIDEGATE_OUTPUT, { recursive: true });
    await request.writeInputs(variables.TIDEGATE_INPUT);
    const stateBefore = cursor?.state ?? null;
    if (stateBefore !== null) await writeFile(variables.TIDEGATE_STATE, stateBefore, 'base64');

    const timeoutMs = timeout === undefined ? undefined : toMilliseconds(timeout);
    const end = await this.batch.runCommand({ args: command, env, variables, timeoutMs });
    if (end.problem) throw programFailed(source, end, { message: `${end.problem}.` });
    try {
      const data = await readOutput(variables.TIDEGATE_OUTPUT, request, this.runtime);
      if (!data)
        return {
          data,
          hasNewInput: false,
          notes: [`The columns of the program ${source.name} are unknown until it has rows, or a schema.`],
        };
      if (!stream) return { data, hasNewInput: false, notes: [], columns: data.columns };
      const state = await readState(variables.TIDEGATE_STATE);
      // A page can be empty and still have been turned, so a new state alone is something to commit.
      return {
        data,
        hasNewInput: data.rows > 0 || state !== stateBefore,
        notes: [],
        columns: data.columns,
        cursor: { state },
      };
    } catch (error) {
      if (!(error instanceof TidegateError) || error.code === 'storage_failed') throw error;
      throw programFailed(source, end, { message: error.reason, withoutValues: error.details.withoutValues });
    }
  }
}

async function readState(file: string): Promise<string | null> {
  const stats = await unlessMissing(stat(file));
  if (!stats) return null;
  if (stats.isFile() && stats.size <= MAX_PROGRAM_STATE_KB * 1024) return readFile(file, 'base64');
  const message = `Its state must be one file of at most ${MAX_PROGRAM_STATE_KB.toLocaleString('en-US')} KB. Keep only a position there, such as a page's number.`;
  throw new TidegateError('too_large', message);
}

/** What a program prints can have rows in it, so only those who may read rows see it. */
function programFailed(
  { name, at }: CheckedProgram,
  { lastLines, howToSeeLog }: CommandEnd,
  { message, withoutValues = message }: { message: string; withoutValues?: string | undefined },
): TidegateError {
  const start = `The program ${name} failed, and nothing was written.`;
  const log = lastLines ? ` Its output ends with:\n${lastLines}\n${howToSeeLog}` : '';
  return new TidegateError('program_failed', `${start} ${message}${log}`, {
    at,
    withoutValues: `${start} ${withoutValues}`,
  });
}
