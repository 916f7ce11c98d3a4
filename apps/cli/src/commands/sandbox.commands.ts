import { messageOf } from '@tidegate/core';
import type { Diff, Preview } from '@tidegate/sandbox';
import type { Context } from '../context.js';
import { formatDiff } from '../output/diff.formatter.js';
import { MARKDOWN, PLAIN_TEXT } from '../output/markup.js';
import { formatPreview } from '../output/preview.formatter.js';
import { loadProject } from './project.commands.js';

interface FolderOptions {
  var?: Record<string, string>;
  param?: Record<string, string>;
}

/** Sends the folder to be run on the server's data. Nothing is deployed, not even to embedded state. */
export async function sendFolder<Answer>(
  context: Context,
  action: 'preview' | 'diff' | 'inputs',
  options: FolderOptions,
  request: object,
): Promise<Answer> {
  const { name, folder } = await loadProject(context, options.var);
  return context
    .connect()
    .call<Answer>('POST', ['projects', name, action], { body: { ...folder, parameters: options.param, ...request } });
}

export async function preview(
  context: Context,
  table: string,
  options: FolderOptions & { limit: number },
): Promise<void> {
  const answer = await sendFolder<Preview>(context, 'preview', options, { table, limit: options.limit });
  context.print(answer, formatPreview);
  if (answer.error || answer.gates.some(({ would_pass }) => !would_pass)) context.exitStatus = 1;
}

export async function diff(
  context: Context,
  table: string | undefined,
  options: FolderOptions & { key?: string[]; limit: number; format: 'text' | 'markdown' },
): Promise<void> {
  const key = options.key?.flatMap((names) => names.split(',')).map((name) => name.trim());
  const markup = options.format === 'markdown' ? MARKDOWN : PLAIN_TEXT;
  const answer = await sendFolder<Diff>(context, 'diff', options, { table, key, limit: options.limit }).catch(
    (error: unknown) => {
      // A pull request gets whatever was written, and must not get an empty comment.
      if (markup === MARKDOWN && !context.options.json)
        context.print(error, () =>
          [...markup.title('There is no diff.'), ...markup.sentences([messageOf(error)])].join('\n'),
        );
      throw error;
    },
  );
  context.print(answer, () => formatDiff(answer, markup));
  if (!answer.ok) context.exitStatus = 1;
}
