export const RUN_STATES = ['QUEUED', 'RUNNING', 'SUCCESS', 'FAILED', 'CANCELED', 'SKIPPED'] as const;
export const ATTEMPT_STATES = ['QUEUED', 'RUNNING', 'SUCCESS', 'FAILED', 'TIMED_OUT', 'CANCELED'] as const;
export const TASK_STATES = [...ATTEMPT_STATES, 'BLOCKED', 'RETRYING', 'UPSTREAM_FAILED', 'EXCLUDED'] as const;

export type RunState = (typeof RUN_STATES)[number];
export type AttemptState = (typeof ATTEMPT_STATES)[number];
export type TaskState = (typeof TASK_STATES)[number];

type Moves<State extends string> = Readonly<Partial<Record<State, readonly State[]>>>;

/** From each state, those that can follow. Only a repair leads out of a finished one. */
export const RUN_MOVES: Moves<RunState> = {
  QUEUED: ['RUNNING'],
  RUNNING: ['SUCCESS', 'FAILED'],
  SUCCESS: ['QUEUED'],
  FAILED: ['QUEUED'],
};

export const TASK_MOVES: Moves<TaskState> = {
  BLOCKED: ['QUEUED', 'UPSTREAM_FAILED', 'EXCLUDED'],
  QUEUED: ['RUNNING'],
  RUNNING: ['SUCCESS', 'FAILED', 'RETRYING'],
  RETRYING: ['RUNNING'],
  SUCCESS: ['BLOCKED'],
  FAILED: ['BLOCKED'],
  UPSTREAM_FAILED: ['BLOCKED'],
  EXCLUDED: ['BLOCKED'],
};

/** The states from which a move to this one is allowed: the guard of its statement. */
export function statesBefore<State extends string>(moves: Moves<State>, to: State): string[] {
  return Object.entries<readonly State[] | undefined>(moves).flatMap(([from, next]) =>
    next?.includes(to) ? [from] : [],
  );
}

export const isActive = (state: TaskState | RunState) => ['BLOCKED', 'QUEUED', 'RUNNING', 'RETRYING'].includes(state);
export const isFailure = (state: TaskState) => ['FAILED', 'TIMED_OUT', 'UPSTREAM_FAILED'].includes(state);
