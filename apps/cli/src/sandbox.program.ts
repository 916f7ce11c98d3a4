import { type Command, Option } from 'commander';
import { collect, type Define, keyValue, wholeNumber, withVariables } from './arguments.js';
import { diff, preview } from './commands/sandbox.commands.js';
import { test } from './commands/test.command.js';

const withValues = (of: Command) =>
  withVariables(of).option(
    '--param <name=value>',
    "set one of the SQL's parameters, or run_date (repeatable)",
    keyValue,
  );

/** The commands that run the folder's SQL and deploy nothing. */
export function addSandboxCommands(command: Define): void {
  withValues(command('test [files...]', "run the project's SQL and rules on the rows that its tests give", test))
    .option('--name <text>', 'only the tests with this in their names')
    .option('--junit <file>', "also write the results as JUnit's XML")
    .option('--watch', 'run them again whenever a file changes')
    .option('--record <table>', "write a first test of this table, from the server's rows")
    .option('--where <sql>', "which rows of the table's inputs to record")
    .option('--limit <n>', 'the most rows to record of one input', wholeNumber, 100);
  withValues(
    command(
      'preview <table>',
      "show the rows and the verdict that the folder's SQL gives on the server's data",
      preview,
    ),
  ).option('--limit <n>', 'the most rows to show', wholeNumber, 20);
  withValues(
    command('diff [table]', 'show what a deploy of the folder would change, and whether the gates would pass', diff),
  )
    .option('--key <column>', 'match rows by this, and show their changed cells (repeatable)', collect)
    .option('--limit <n>', 'the most rows to show of each kind', wholeNumber, 10)
    .addOption(
      new Option('--format <format>', 'markdown is for a pull request').choices(['text', 'markdown']).default('text'),
    );
}
