import { messageOf, TidegateError } from '@tidegate/core';
import { Command, CommanderError, InvalidArgumentError } from 'commander';
import { ApiError } from './client/api.client.js';
import { init } from './commands/init.command.js';
import { query, tables } from './commands/lake.commands.js';
import { check, deploy } from './commands/project.commands.js';
import { repair, run, runs } from './commands/run.commands.js';
import { serve, worker } from './commands/server.commands.js';
import { Context, type GlobalOptions } from './context.js';
import { packageVersion } from './package.files.js';
import { formatProblems } from './output/problem.formatter.js';

/** Errors that mean wrong usage or wrong definitions, besides those that point into a project's files. */
const USAGE_CODES = new Set(
  'invalid_setting invalid_request no_project folder_not_empty job_not_found unknown_task unknown_parameter unknown_table'.split(
    ' ',
  ),
);

const collect = (value: string, earlier: string[] = []) => [...earlier, value];

function keyValue(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const at = text.indexOf('=');
  if (at < 1) throw new InvalidArgumentError('Write it as name=value.');
  return { ...earlier, [text.slice(0, at)]: text.slice(at + 1) };
}

function wholeNumber(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('Give a whole number.');
  return Number(text);
}

/** Runs one command line, and returns the exit status. */
export async function runProgram(args: string[]): Promise<number> {
  const program = new Command('tidegate')
    .description('A job orchestrator with data quality built in')
    .option('-C, --folder <folder>', 'the project folder', '.')
    .option('--json', "print the API's answer, alone, on standard output")
    .version(packageVersion())
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError('(add --help for the usage)')
    .exitOverride();
  const context = new Context(() => program.opts<GlobalOptions>());
  // Commander passes the arguments in `usage`, and then the options, with no types of its own.
  const command = (usage: string, description: string, action: (context: Context, ...args: never[]) => Promise<void>) =>
    program
      .command(usage)
      .description(description)
      .action((...given: never[]) => action(context, ...given));
  const withVariables = (of: Command) =>
    of.option('--var <name=value>', "override one of the project's variables", keyValue);

  command('init [folder]', 'write a working example project', init);
  withVariables(command('check', 'check the project without running it', check));
  withVariables(command('deploy', 'send the project to the server, all or nothing', deploy));
  command('run <job>', 'start a run and follow it', run)
    .option('--only <task>', 'run just this task (repeatable)', collect)
    .option('--param <name=value>', "set one of the job's parameters (repeatable)", keyValue)
    .option('--full-refresh [table]', 'rebuild this table from all its input (repeatable), or every table', collect)
    .option('--force', 'refresh in full even though files that were once loaded are gone');
  command('repair <run>', 'run the failed part of a run again, and follow it', repair)
    .option('--task <key>', 'run this task and all downstream of it, instead (repeatable)', collect)
    .option('--reason <text>', 'why, for the record');
  command('runs [run]', 'list runs, or show one', runs)
    .option('--job <job>', 'only runs of this job')
    .option('--state <state>', 'only runs in this state', (state) => state.toUpperCase())
    .option('--limit <n>', 'the most runs to list', wholeNumber, 20);
  command('sql <query>', "query the tables' newest versions", query).option(
    '--limit <n>',
    'the most rows to give',
    wholeNumber,
  );
  command('tables', 'list the tables', tables);
  command('serve', 'run the control plane, with a worker', serve)
    .option('--port <n>', 'the port to listen on')
    .option('--no-worker', 'leave the work to separate workers');
  command('worker', 'run a worker', worker);

  try {
    await program.parseAsync(args, { from: 'user' });
    return context.exitStatus;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
    return fail(context, error, program.args[0]);
  } finally {
    await context.close();
  }
}

function fail(context: Context, error: unknown, command: string | undefined): number {
  const known = error instanceof TidegateError ? error : new TidegateError('internal_error', messageOf(error));
  const { code, message, details } = known;
  const problems = details.problems ?? [];
  if (context.options.json)
    context.printJson(error instanceof ApiError ? error.body : { code, detail: message, problems });
  context.say(problems.length > 0 ? formatProblems('error', problems, context.sources) : `error: ${message} [${code}]`);
  // A query that the server refuses is a request that failed.
  if (command === 'sql' && error instanceof ApiError) return 1;
  return problems.length > 0 || USAGE_CODES.has(code) ? 2 : 1;
}
