import type { Command } from 'commander';
import { type Define, keyValue } from './arguments.js';
import { correct, drop, erase, erasures, rewind } from './commands/change.commands.js';

const withDryRun = (of: Command) =>
  of
    .option('--force', 'go ahead in spite of the losses that a dry run lists')
    .option('--dry-run', 'only say what would change, downstream too');

/** Adds the commands that change a table's past. */
export function addChangeCommands(command: Define): void {
  withDryRun(
    command('correct <table>', 'change or delete rows of a streaming table, under its rules (needs --reason)', correct)
      .requiredOption('--where <condition>', 'the rows for which this SQL is true')
      .option('--set <column=expression>', "replace a column's value (repeatable)", keyValue)
      .option('--delete', 'delete the rows'),
  );
  withDryRun(
    command('rewind <table>', 'take a table and its place in its streams back (needs --reason)', rewind).requiredOption(
      '--to <version or time>',
      'the number of a version, or a time (UTC, unless it has an offset)',
    ),
  );
  withDryRun(
    command('erase <table>', "remove a person's rows from every copy, and keep them out (needs --reason)", erase)
      .requiredOption('--column <column>', 'the column that tells whose a row is')
      .option('--value <value...>', 'the values to erase (repeatable)')
      .option('--values-file <file>', 'a file with one value a line, or a CSV file that has the column'),
  );
  command('erasures [erasure]', 'list erasures, or show what one waits for, or its receipt', erasures);
  command('drop <table>', 'remove a table that nothing defines, reads or holds', drop).option(
    '--dry-run',
    'only say what would be removed',
  );
}
