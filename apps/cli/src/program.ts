import { explainDiskError, packageVersion } from '@tidegate/core';
import { Argument, Command, CommanderError, Option } from 'commander';
import { collect, type Define, keyValue, wholeNumber, withVariables } from './arguments.js';
import { addChangeCommands } from './change.program.js';
import { createToken, listAudit, listTokens, revokeToken } from './commands/access.commands.js';
import { dismissAlerts, listAlerts, resendAlert, testDestination } from './commands/alert.commands.js';
import { backfill, backfills } from './commands/backfill.commands.js';
import { init, schemas } from './commands/init.command.js';
import { jobs, pauseOrResume } from './commands/job.commands.js';
import { query, retract, tables } from './commands/lake.commands.js';
import { login, logout } from './commands/login.commands.js';
import { check, deploy } from './commands/project.commands.js';
import { cancel, logs, repair, run, runs } from './commands/run.commands.js';
import { serve, worker } from './commands/server.commands.js';
import { completionScript, SHELLS } from './completion.script.js';
import { Context, type GlobalOptions } from './context.js';
import { reportCommandError } from './error.reporter.js';
import { warnOfIgnoredInput } from './ignored.flags.js';
import { addQualityCommands } from './quality.program.js';
import { addSandboxCommands } from './sandbox.program.js';
import { addUpkeepCommands } from './upkeep.program.js';

const withWorker = (of: Command) => of.option('--allow-commands', "let this process's worker run command tasks");

const withLimit = (of: Command) => of.option('--limit <n>', 'the most to list', wholeNumber, 20);

const withFilters = (of: Command) =>
  withLimit(
    of
      .option('--job <job>', 'only those of this job')
      .option('--state <state>', 'only those in this state', (state) => state.toUpperCase()),
  );

/** Runs one command line, and returns the exit status. */
export async function runProgram(args: string[]): Promise<number> {
  const program = new Command('tidegate')
    .description('A job orchestrator with data quality built in')
    .option('-C, --folder <folder>', 'the project folder', '.')
    .option('--json', "print the API's answer, alone, on standard output")
    .option('--reason <text>', 'why, for the audit log')
    .option('-t, --target <target>', "one of the project's targets, with its variables and server")
    .version(packageVersion())
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError('(add --help for the usage)')
    .exitOverride();
  const context = new Context(() => program.opts<GlobalOptions>());
  program.hook('preAction', async (_, action) => {
    // This comes first, since choosing the target can already find problems in `tidegate.yml`.
    context.marksLines = action.opts().format === 'github';
    if (!['init', 'completion'].includes(action.name())) await context.chooseTarget();
  });
  // Commander passes the arguments in `usage`, and then the options, with no types of its own.
  const command: Define = (usage, description, action, parent = program, isDefault = false) =>
    parent
      .command(usage, { isDefault })
      .description(description)
      .action((...given: unknown[]) => action(context, ...(given as never[])));

  // The help lists the commands in this order.
  addProjectCommands(command);
  addSandboxCommands(command);
  addRunCommands(command);
  addJobCommands(command);
  addAlertCommands(program, command);
  addAccessCommands(program, command);
  addTableCommands(command);
  addChangeCommands(command);
  addQualityCommands(program, command);
  addUpkeepCommands(command);
  addServerCommands(command);
  addEditorCommands(program, command);
  warnOfIgnoredInput(program, context);

  try {
    await program.parseAsync(args, { from: 'user' });
    return context.exitStatus;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
    return await reportCommandError(context, explainDiskError(error), program.args[0]);
  } finally {
    await context.close();
  }
}

function addProjectCommands(command: Define): void {
  command('init [folder]', 'write a working example project', init);
  withVariables(command('check', 'check the project without running it', check)).addOption(
    new Option('--format <format>', 'github also marks the lines in a pull request').choices(['text', 'github']),
  );
  withVariables(command('deploy', 'send the project to the server, all or nothing', deploy))
    .option('--dry-run', 'only say what would change, and what that means for each table')
    .option(
      '--force',
      "deploy although that drops a rejection, loaded files or a gate, or replaces another target's deploy",
    );
}

function addEditorCommands(program: Command, command: Define): void {
  command('schemas', "copy this release's JSON Schemas into the project, for editors", schemas);
  const printScript = (_context: Context, shell: (typeof SHELLS)[number]) => {
    process.stdout.write(`${completionScript(program, shell)}\n`);
    return Promise.resolve();
  };
  command('completion', 'print a script that completes this command in a shell', printScript).addArgument(
    new Argument('<shell>').choices(SHELLS),
  );
}

function addRunCommands(command: Define): void {
  withWorker(command('run <job>', 'start a run and follow it', run))
    .option('--date <date>', 'run with this :run_date, as in 2026-01-31')
    .option('--only <task>', 'run just this task (repeatable)', collect)
    .option('--table <table>', "run just this table's flows (repeatable)", collect)
    .option('--param <name=value>', "set one of the job's parameters (repeatable)", keyValue)
    .option('--full-refresh [table]', 'rebuild this table from all its input (repeatable), or every table', collect)
    .option('--cascade', "also rebuild the job's streams downstream of those tables")
    .option('--force', 'refresh in full even though that loses rows, of files that are gone, replays or corrections');
  withWorker(command('backfill <job>', 'run a job for each date of a range, oldest first, and follow that', backfill))
    .requiredOption('--from <date>', 'the first date, as in 2026-01-01')
    .requiredOption('--to <date>', 'the last date')
    .option('--param <name=value>', "set one of the job's parameters (repeatable)", keyValue)
    .option('--force', 'start although a materialized view would be left showing an old date')
    .option('--dry-run', 'only say which dates would run');
  withLimit(command('backfills [backfill]', 'list backfills, or show one', backfills)).option(
    '--job <job>',
    'only those of this job',
  );
  withWorker(command('repair <run>', "run the failed part of a run, or a backfill's failed dates, again", repair))
    .option('--task <key>', 'run this task and all downstream of it, instead (repeatable)', collect)
    .option(
      '--waive <table.rule>',
      'override this rule for the rows that broke it (repeatable; needs --reason)',
      collect,
    )
    .addOption(new Option('--rows <where>', 'what a waiver does with those rows').choices(['quarantine', 'accept']))
    .option('--full-refresh [table]', 'rebuild this table from all its input (repeatable), or every table', collect)
    .option('--cascade', "also rebuild the job's streams downstream of those tables")
    .option('--force', 'refresh in full even though that loses rows')
    .option('--dry-run', 'only say what would run, and what it would refresh');
  command('cancel <run>', 'stop a run or a backfill', cancel);
  withFilters(command('runs [run]', 'list runs, or show one', runs));
  command('logs <run> <task>', 'show what a command task printed', logs);
}

function addJobCommands(command: Define): void {
  command('jobs [job]', 'list the jobs with their schedules, or show one', jobs)
    .option('--tag <tag>', 'only those with this tag')
    .option('--search <text>', 'only those with this in their name, description or tags');
  command(
    'pause <name>',
    'stop starting a job by its schedule, new files or changed tables, or a continuous pipeline',
    pauseOrResume('pause'),
  );
  command(
    'resume <name>',
    "go on from a job's next slot, or with a continuous pipeline and its stopped flows",
    pauseOrResume('resume'),
  );
}

function addAlertCommands(program: Command, command: Define): void {
  const alerts = program
    .command('alerts')
    .description('list alerts, test a destination, or resend or dismiss an alert');
  withFilters(command('list', 'list alerts and their deliveries', listAlerts, alerts, true));
  command('test <destination>', 'send a made-up alert', testDestination, alerts);
  command('resend <alert>', 'send an alert again', resendAlert, alerts).option(
    '--to <destination>',
    'only to this one',
  );
  command('dismiss [alert]', 'give up on an undelivered alert', dismissAlerts, alerts).option(
    '--to <destination>',
    'only for this destination; with no alert named, all of its alerts',
  );
}

function addAccessCommands(program: Command, command: Define): void {
  const tokens = program.command('tokens').description('list, make or revoke tokens');
  command('list', 'list the tokens', listTokens, tokens, true);
  command('create <name>', 'make a token, and print it', createToken, tokens)
    .addOption(
      new Option('--role <role>', 'what it may do')
        .choices(['viewer', 'developer', 'operator', 'admin'])
        .makeOptionMandatory(),
    )
    .option('--read-rows', 'let it see the values of rows, as an admin can')
    .option(
      '--table <name>',
      "let it see the rows of just this table or view, or of a pattern such as 'gold.*' (repeatable)",
      collect,
    )
    .option('--passed-only', 'let it see just the rows that gates have passed')
    .option('--expires <when>', 'when it stops working: after a duration such as 90d, or at a date or time');
  command('revoke <name>', 'revoke a token', revokeToken, tokens);
  command('login', "sign in to the server through your company's provider", login).option(
    '--no-browser',
    'only print the link',
  );
  command('logout [account]', "end your sign-in or, as an admin, all of that person's", logout);
  withLimit(command('audit', 'list who changed what, when and why', listAudit));
}

function addTableCommands(command: Define): void {
  command('sql <query>', "query the tables' newest versions", query)
    .option('--passed', 'read each table that a gate covers at its last passed version')
    .option('--limit <n>', 'the most rows to give', wholeNumber);
  command('tables [table]', "list the tables, or show one's columns, null rates and health", tables).option(
    '--lineage',
    'show where each of its columns comes from',
  );
  command('retract <table>', "take a source file's rows out again (needs --reason)", retract)
    .requiredOption('--file <path>', 'the file, as the table loaded it')
    .option('--loaded-in <version>', 'only the load that made this version of the table', wholeNumber)
    .option('--dry-run', 'only count its rows');
}

function addServerCommands(command: Define): void {
  const withPools = (of: Command) =>
    withWorker(of)
      .option('--pool <pool>', "take this pool's tasks, and not the default pool's (repeatable)", collect)
      .option('--concurrency <n>', 'the tasks to run at once, for TIDEGATE_WORKER_CONCURRENCY', wholeNumber);
  withPools(command('serve', 'run the control plane and its schedules, with a worker', serve))
    .option('--port <n>', 'the port to listen on')
    .option('--no-worker', 'leave the work to separate workers');
  withPools(command('worker', 'run a worker', worker)).option('--port <n>', 'answer /healthz and /readyz on this port');
}
