import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { Inject, Injectable } from '@nestjs/common';
import type { Command, CommandEnd } from '@tidegate/connectors';
import { type ErrorReporter, messageOf, type Settings, systemCodeOf, TidegateError } from '@tidegate/core';
import { Database } from '@tidegate/database';
import { currentSpan, PROCESS_ROLES, type ProcessRoles, REPORTER, SETTINGS } from '@tidegate/runtime';
import type { Claim } from './attempt.lifecycle.js';
import { lastLinesOf } from './command.output.js';
import { saveLog } from './stores/attempt-log.store.js';

/** All that a command inherits from the worker's environment. */
const INHERITED = ['PATH', 'HOME', 'LANG', 'LC_ALL', 'TZ', 'TMPDIR', 'SystemRoot'];
const MAX_LOG_LENGTH = 1_000_000;
const SAVE_EVERY_MS = 2000;
const GRACE_MS = 1000;
/** Node fires a longer timer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Starts the commands of attempts: that of a command task, or the programs of a pipeline. */
@Injectable()
export class CommandRunner {
  /** What each attempt's commands have printed so far. They share the attempt's one log. */
  private readonly outputs = new WeakMap<Claim, string>();

  constructor(
    private readonly database: Database,
    @Inject(SETTINGS) private readonly settings: Pick<Settings, 'folder' | 'secrets'>,
    @Inject(PROCESS_ROLES) private readonly roles: ProcessRoles,
    @Inject(REPORTER) private readonly report: ErrorReporter,
  ) {}

  /** Runs a command to its end. It throws where `signal` has stopped it. */
  async run(command: Command, claim: Claim, signal: AbortSignal): Promise<CommandEnd> {
    const { attempt, run } = claim;
    const { secrets } = this.settings;
    // Queues keep such attempts from other workers. This is the second defence.
    if (!this.roles.allowCommands) {
      throw new TidegateError(
        'commands_not_allowed',
        'This worker may not run commands. Repair the run on one with --allow-commands.',
      );
    }
    const variables = environmentOf(claim, command, secrets);
    const earlier = this.outputs.get(claim) ?? '';
    let output = '';
    const collect = (text: string) => {
      output = (output + text).slice(-2 * MAX_LOG_LENGTH);
    };
    // Each save waits for the one before, so an older text never replaces a newer one.
    let saving = Promise.resolve();
    const save = () => {
      const text = cutToLimit(secrets.mask(earlier + output));
      saving = saving
        .then(() => saveLog(this.database, attempt.id, text))
        .catch((error: unknown) => this.report("saving a command's log", error));
      return saving;
    };
    const saver = setInterval(() => void save(), SAVE_EVERY_MS);
    try {
      const problem = await runProcess(command, { folder: this.settings.folder, variables, collect, signal });
      return {
        problem: problem && secrets.mask(problem),
        lastLines: lastLinesOf(secrets.mask(output)),
        howToSeeLog: `See its output with: tidegate logs ${run.id} ${attempt.task}`,
      };
    } finally {
      clearInterval(saver);
      this.outputs.set(claim, (earlier + output).slice(-2 * MAX_LOG_LENGTH));
      await save();
    }
  }
}

interface ProcessSite {
  folder: string;
  variables: NodeJS.ProcessEnv;
  /** Takes what the process prints. */
  collect: (text: string) => void;
  signal: AbortSignal;
}

/** Gives `CommandEnd.problem`. */
async function runProcess(
  command: Command,
  { folder, variables, collect, signal }: ProcessSite,
): Promise<string | undefined> {
  const [program = '', ...args] = command.args;
  const { timeoutMs } = command;
  let child: ChildProcess | undefined;
  const stop = () => stopGroup(child);
  let isLate = false as boolean;
  const stopLate = () => {
    isLate = true;
    stop();
  };
  const timer = timeoutMs === undefined ? undefined : setTimeout(stopLate, Math.min(timeoutMs, LONGEST_TIMER_MS));
  try {
    signal.throwIfAborted();
    signal.addEventListener('abort', stop);
    child = spawn(program, args, { cwd: folder, env: variables, stdio: ['ignore', 'pipe', 'pipe'], detached: true });
    for (const stream of [child.stdout, child.stderr]) stream?.setEncoding('utf8').on('data', collect);
    // A process that the command leaves running would hold the output open, and the task would never end.
    child.once('exit', stop);
    await once(child, 'close');
    signal.throwIfAborted();
    if (isLate) return `${program} took longer than its timeout, and was stopped`;
    if (child.exitCode === 0) return undefined;
    return child.signalCode
      ? `${program} was ended by ${child.signalCode}`
      : `${program} exited with ${child.exitCode ?? ''}`;
  } catch (error) {
    signal.throwIfAborted();
    return `Can't start ${program}: ${whyStartFailed(error, program)}`;
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', stop);
  }
}

/** A command's environment: a few of the worker's variables, the run's id, the task's parameters, its span, and the command's own. */
function environmentOf(
  { run, parameters }: Claim,
  { env, variables: own = {} }: Command,
  secrets: Settings['secrets'],
): NodeJS.ProcessEnv {
  const variables = new Map<string, string | undefined>();
  for (const name of INHERITED) variables.set(name, process.env[name]);
  variables.set('TIDEGATE_RUN_ID', run.id);
  variables.set('TRACEPARENT', currentSpan()?.traceparent);
  for (const [name, value] of Object.entries(parameters)) variables.set(`TIDEGATE_PARAM_${name.toUpperCase()}`, value);
  for (const [name, value] of Object.entries(env)) variables.set(name, secrets.fill(value));
  return { ...Object.fromEntries(variables), ...own };
}

function cutToLimit(log: string): string {
  return log.length > MAX_LOG_LENGTH ? `(earlier output is cut)\n${log.slice(-MAX_LOG_LENGTH)}` : log;
}

function whyStartFailed(error: unknown, program: string): string {
  if (systemCodeOf(error) === 'EACCES') return 'it is not executable. Use chmod +x';
  if (systemCodeOf(error) !== 'ENOENT') return messageOf(error);
  return program.includes(' ')
    ? 'give the program and each argument as an item of its own'
    : "it is not in the worker's folder or on its PATH";
}

/** Stops a command and its children, which share its process group: with SIGTERM, and a moment later with SIGKILL. */
function stopGroup(child: ChildProcess | undefined): void {
  const send = (signal: NodeJS.Signals) => {
    try {
      if (child?.pid === undefined) return false;
      return process.kill(-child.pid, signal);
    } catch {
      return child?.kill(signal);
    }
  };
  if (!send('SIGTERM')) return;
  setTimeout(() => {
    send('SIGKILL');
    for (const stream of [child?.stdout, child?.stderr]) stream?.destroy();
  }, GRACE_MS);
}
