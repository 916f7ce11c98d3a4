import type { Command, Option } from 'commander';
import { withSubcommands } from './ignored.flags.js';

export const SHELLS = ['bash', 'zsh'] as const;

/** The flags that a command takes: its own, and those of the commands above it. */
function optionsOf(command: Command): Option[] {
  return [...command.options, ...(command.parent ? optionsOf(command.parent) : [])];
}

const spellings = ({ short, long }: Option) => [short, long].filter((flag) => flag !== undefined);

/** The words that lead to a command, each after a space. They are empty for the program itself. */
function pathOf(command: Command): string {
  return command.parent ? `${pathOf(command.parent)} ${command.name()}` : '';
}

/** The shell's `case` for one command: the words that can follow it, its flags, and the choices of the flag before the cursor. */
function caseOf(command: Command): string[] {
  const options = optionsOf(command);
  const words = [...command.commands.map((each) => each.name()), ...(command.registeredArguments[0]?.argChoices ?? [])];
  const withValue = options.filter(({ required }) => required);
  return [
    `    '${pathOf(command)}')`,
    `      words='${words.join(' ')}' flags='${[...options.flatMap(spellings), '--help'].join(' ')}'`,
    '      case $previous in',
    ...withValue.map(
      (option) => `        ${spellings(option).join('|')}) words='${option.argChoices?.join(' ') ?? ''}' ;;`,
    ),
    '      esac ;;',
  ];
}

/**
 * A script that completes the program's commands, flags and choices, and otherwise files. It has them all in it, so that a
 * Tab doesn't wait for Node to start. zsh runs the same function as bash.
 */
export function completionScript(program: Command, shell: (typeof SHELLS)[number]): string {
  const commands = withSubcommands(program);
  const paths = commands.map(pathOf).filter((each) => each !== '');
  const takeValues = new Set(
    commands.flatMap(({ options }) => options.filter(({ required }) => required).flatMap(spellings)),
  );
  const script = [
    '_tidegate() {',
    "  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]} called='' words='' flags='' index",
    '  for ((index = 1; index < COMP_CWORD; index++)); do',
    `    case \${COMP_WORDS[index-1]} in ${[...takeValues].join('|')}) continue ;; esac`,
    `    case "$called \${COMP_WORDS[index]}" in ${paths.map((each) => `'${each}'`).join('|')}) called="$called \${COMP_WORDS[index]}" ;; esac`,
    '  done',
    '  case $called in',
    ...commands.flatMap(caseOf),
    '  esac',
    '  case $current in -*) words=$flags ;; esac',
    '  COMPREPLY=($(compgen -W "$words" -- "$current"))',
    '}',
    'complete -o default -F _tidegate tidegate',
  ];
  const forZsh = [
    '(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }',
    'autoload -Uz bashcompinit && bashcompinit',
  ];
  return [...(shell === 'zsh' ? forZsh : []), ...script].join('\n');
}
