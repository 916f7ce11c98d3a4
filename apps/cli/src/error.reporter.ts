import { messageOf, type Settings, TidegateError } from '@tidegate/core';
import { ApiError } from './client/api.client.js';
import type { Context } from './context.js';

/**
 * The codes of errors that mean wrong usage or wrong definitions, besides the errors that point into a project's files.
 */
const USAGE_CODES = new Set([
  'invalid_setting',
  'invalid_request',
  'no_project',
  'folder_not_empty',
  'job_not_found',
  'table_not_found',
  'rule_not_found',
  'destination_not_found',
  'commands_not_allowed',
  'unknown_rule',
  'unknown_task',
  'unknown_target',
  'unknown_parameter',
  'unknown_table',
]);

/**
 * Prints the error that ended a command, and returns the exit status: 2 for wrong usage or definitions, and otherwise
 * 1.
 */
export async function reportCommandError(
  context: Context,
  error: unknown,
  command: string | undefined,
): Promise<number> {
  const known = error instanceof TidegateError ? error : new TidegateError('internal_error', messageOf(error));
  const { code, message, details } = known;
  const problems = details.problems ?? [];
  if (context.options.json)
    context.printJson(error instanceof ApiError ? error.body : { code, detail: message, problems });

  const isServer = command === 'serve' || command === 'worker';
  if (problems.length > 0) {
    context.sayProblems('error', problems);
  } else if (isServer && code !== 'invalid_setting' && context.settings.logFormat === 'json') {
    await logAsJson(context.settings, message, code);
  } else {
    const wentToOwnServer = code === 'unauthorized' && !context.settings.url;
    const hint = wentToOwnServer ? " TIDEGATE_URL is not set, so this went to the folder's own server." : '';
    context.say(`error: ${message}${hint} [${code}]`);
  }

  // A query that the server refuses is a request that failed, and not wrong usage of the command.
  if (command === 'sql' && error instanceof ApiError) return 1;
  return problems.length > 0 || USAGE_CODES.has(code) ? 2 : 1;
}

/** A server's log is JSON to its last line. The logger is loaded only now, since it comes with all of Nest. */
async function logAsJson({ secrets }: Settings, message: string, code: string): Promise<void> {
  const runtime = await import('@tidegate/runtime');
  const log = runtime.createLog('json', secrets);
  log('error', message, { code });
}
