import type { Command, Option } from 'commander';
import { collect, keyValue } from './arguments.js';
import { isEmbedded } from './client/server.locator.js';
import type { Context } from './context.js';

/** A command line, as it was typed. */
interface Line {
  /** The arguments after the command's name. */
  args: string[];
  has(flag: string): boolean;
}

/** Flags that a command takes, and that have no effect in some cases. `where` ends the warning's sentence. */
interface IdleFlags {
  command: string;
  flags: string[];
  where: string;
  applies(line: Line): boolean;
}

const always = () => true;
const VERSION_FLAGS = ['--as-of', '--table-version'];

const IDLE_FLAGS: IdleFlags[] = [
  {
    command: 'test',
    flags: ['--where', '--limit', '--param'],
    where: 'without --record',
    applies: (line) => !line.has('--record'),
  },
  { command: 'test', flags: ['--junit', '--watch'], where: 'with --record', applies: (line) => line.has('--record') },
  { command: 'check', flags: ['--format'], where: 'with --json', applies: (line) => line.has('--json') },
  { command: 'diff', flags: ['--format'], where: 'with --json', applies: (line) => line.has('--json') },
  { command: 'init', flags: ['--target'], where: 'on init', applies: always },
  { command: 'serve', flags: ['--json'], where: 'on serve. Set TIDEGATE_LOG=json', applies: always },
  { command: 'worker', flags: ['--json'], where: 'on a worker. Set TIDEGATE_LOG=json', applies: always },
  { command: 'worker', flags: ['--target'], where: 'on a worker, which runs what is deployed', applies: always },
  {
    command: 'serve',
    flags: ['--pool', '--concurrency', '--allow-commands'],
    where: 'with --no-worker. Give it to the workers',
    applies: (line) => line.has('--no-worker'),
  },
  {
    command: 'runs',
    flags: ['--job', '--state', '--limit'],
    where: 'where one run is named',
    applies: ({ args }) => args.length > 0,
  },
  {
    command: 'jobs',
    flags: ['--tag', '--search'],
    where: 'where one job is named',
    applies: ({ args }) => args.length > 0,
  },
  {
    command: 'tables',
    flags: ['--lineage'],
    where: 'unless a table is named',
    applies: ({ args }) => args.length === 0,
  },
  { command: 'repair', flags: ['--allow-commands'], where: 'on a dry run', applies: (line) => line.has('--dry-run') },
  {
    command: 'hold',
    flags: VERSION_FLAGS,
    where: 'unless a table is being held',
    applies: (line) => line.args.length === 0 || line.has('--release'),
  },
  {
    command: 'backup',
    flags: ['--json'],
    where: 'where the backup goes to standard output',
    applies: ({ args }) => args[0] === '-',
  },
];

const isRepeatable = ({ parseArg, variadic }: Option) => variadic || parseArg === collect || parseArg === keyValue;

export const withSubcommands = (command: Command): Command[] => [command, ...command.commands.flatMap(withSubcommands)];

/** Has the program warn of each flag and setting that it accepts and that has no effect. Call it once all commands are added. */
export function warnOfIgnoredInput(program: Command, context: Context): void {
  // How many times each flag was given.
  const uses = new Map<Option, number>();
  for (const command of withSubcommands(program))
    for (const option of command.options)
      command.on(`option:${option.name()}`, () => uses.set(option, (uses.get(option) ?? 0) + 1));

  program.hook('preAction', async (_, action) => {
    const line = { args: action.args, has: (flag: string) => [...uses.keys()].some(({ long }) => long === flag) };
    // A command under another, such as `alerts list`, has no entry in the table.
    const name = action.parent === program ? action.name() : '';
    const warnings = [
      ...repeatedFlags(uses),
      ...idleFlags(name, line),
      ...(await warningsOnServer(name, line, context)),
    ];
    // A server writes the warnings about its settings to its own log.
    if (name !== 'serve' && name !== 'worker') warnings.push(...context.settings.warnings);
    for (const warning of warnings) context.warn(warning);
  });
  program.hook('postAction', () => {
    if (context.options.reason !== undefined && !context.hasUsedReason)
      context.warn('--reason has no effect here, since this command adds nothing to the audit log.');
  });
}

function repeatedFlags(uses: ReadonlyMap<Option, number>): string[] {
  return [...uses]
    .filter(([option, count]) => count > 1 && option.required && !isRepeatable(option))
    .map(([option]) => `--${option.name()} is given more than once, and only the last counts.`);
}

function idleFlags(name: string, line: Line): string[] {
  const warnings: string[] = [];
  for (const idle of IDLE_FLAGS.filter((each) => each.command === name && each.applies(line))) {
    const given = idle.flags.filter((flag) => line.has(flag));
    warnings.push(...given.map((flag) => `${flag} has no effect ${idle.where}.`));
  }
  if (name === 'hold' && line.has('--release') && line.args.length > 0)
    warnings.push('The table has no effect with --release, which ends the hold with that number.');
  return warnings;
}

/** The warnings that depend on which kind of server the command has. */
async function warningsOnServer(name: string, line: Line, { settings }: Context): Promise<string[]> {
  if (name === 'serve' && line.has('--target') && settings.databaseUrl)
    return ['--target has no effect on a shared server, which changes only by a deploy.'];
  if (name === 'deploy' && line.has('--var') && !line.has('--dry-run') && (await isEmbedded(settings)))
    return ['With embedded state, the next run deploys the folder again, without --var. Put the value in a target.'];
  return [];
}
