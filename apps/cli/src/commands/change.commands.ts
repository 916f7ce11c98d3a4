import { counted, shortName, TidegateError } from '@tidegate/core';
import type { Page } from '@tidegate/database';
import type { CorrectRequest, CorrectResult, RewindResult } from '@tidegate/operations';
import type { DropResult, ErasureView } from '@tidegate/upkeep';
import type { EraseAnswer } from '../../../api/src/changes/changes.schemas.js';
import type { Served } from '../../../api/src/http/common.schemas.js';
import type { Context } from '../context.js';
import {
  formatCorrection,
  formatErasure,
  formatErasureList,
  formatNewErasure,
  formatRewind,
} from '../output/change.formatter.js';
import { readValuesFile } from '../values.file.js';
import { connectDeployed } from './project.commands.js';

interface ChangeOptions {
  force?: boolean;
  dryRun?: boolean;
}

/** Sends a change to a table. With embedded state the folder is deployed first, since its rules and its SQL are what count. */
async function send<Answer>(
  context: Context,
  table: string,
  verb: string,
  { force, dryRun }: ChangeOptions,
  request: object,
): Promise<Answer> {
  if (!dryRun && !context.why.reason)
    throw new TidegateError('invalid_request', `tidegate ${verb} needs --reason TEXT, which goes on record.`);
  const client = await connectDeployed(context);
  return client.call<Answer>('POST', ['tables', table, verb], {
    body: { ...request, force, dry_run: dryRun, ...context.why },
    once: true,
  });
}

export async function correct(
  context: Context,
  table: string,
  options: ChangeOptions & Pick<CorrectRequest, 'where' | 'set' | 'delete'>,
): Promise<void> {
  const { where, set } = options;
  const edits = Object.entries(set ?? {}).map(([column, text]) => [`set ${column}`, text] as const);
  const sending = send<CorrectResult>(context, table, 'correct', options, { where, set, delete: options.delete });
  const result = await sending.finally(() => {
    context.sources = { ...context.sources, where, ...Object.fromEntries(edits) };
  });
  context.print(result, formatCorrection);
}

export async function rewind(context: Context, table: string, options: ChangeOptions & { to: string }): Promise<void> {
  const { to } = options;
  if (!/^\d+$|^\d{4}-/.test(to))
    throw new TidegateError(
      'invalid_request',
      '--to takes the number of a version, or a time such as 2026-01-02T03:00:00Z.',
    );
  const target = /^\d+$/.test(to) ? { version: Number(to) } : { as_of: to };
  context.print(await send<RewindResult>(context, table, 'rewind', options, target), formatRewind);
}

export async function erase(
  context: Context,
  table: string,
  options: ChangeOptions & { column: string; value?: string[]; valuesFile?: string },
): Promise<void> {
  const { column, value = [], valuesFile } = options;
  const values = valuesFile === undefined ? value : [...value, ...(await readValuesFile(valuesFile, column))];
  if (values.length === 0)
    throw new TidegateError('invalid_request', 'Give the values to erase, with --value or --values-file.');
  const answer = await send<EraseAnswer>(context, table, 'erase', options, { column, values });
  context.print(answer, () => formatNewErasure(answer, context.commandPrefix));
}

export async function erasures(context: Context, id: string | undefined): Promise<void> {
  const client = context.connect();
  if (id === undefined)
    context.print(await client.call<Page<Served<ErasureView>>>('GET', ['erasures']), formatErasureList);
  else context.print(await client.call<Served<ErasureView>>('GET', ['erasures', id]), formatErasure);
}

export async function drop(context: Context, table: string, { dryRun }: ChangeOptions): Promise<void> {
  const client = await connectDeployed(context);
  const result = await client.call<DropResult>('DELETE', ['tables', table], {
    query: { dry_run: dryRun, ...context.why },
    once: true,
  });
  context.print(result, ({ rows, versions, files }) => {
    const contents = `${counted(rows, 'row')}, ${counted(versions, 'version')} and ${counted(files, 'file')}`;
    return `${dryRun ? 'It would drop' : 'Dropped'} ${shortName(result.table)}, with ${contents}.${dryRun ? ' Nothing was changed.' : ''}`;
  });
}
