import { RUN_IF } from '@tidegate/definitions';
import { expect, it } from 'vitest';
import { TASK_STATES } from '../run.states.js';
import { finalState, nextStates } from './task.policy.js';

const task = (key: string, state: string, more = {}): any => ({
  key,
  state,
  dependsOn: [],
  wants: [],
  runIf: 'all_success',
  leftOut: false,
  outcome: null,
  ...more,
});

// A canceled task ends its whole run, so no dependent ever looks at one.
const STATES = TASK_STATES.filter((state) => state !== 'CANCELED' && state !== 'BLOCKED');
const MIXES = [
  ...STATES.map((a) => [a]),
  ...STATES.flatMap((a) => STATES.flatMap((b) => [[a, b], ...STATES.map((c) => [a, b, c])])),
];

it.each(RUN_IF)('decides %s for every mix of one to three parent states', (runIf) => {
  for (const mix of MIXES) {
    const count = (...states: string[]) => mix.filter((state) => states.includes(state)).length;
    const [good, bad, pending] = [
      count('SUCCESS'),
      count('FAILED', 'TIMED_OUT', 'UPSTREAM_FAILED'),
      count('QUEUED', 'RUNNING', 'RETRYING'),
    ];
    const unmet = bad > 0 ? 'UPSTREAM_FAILED' : 'EXCLUDED';
    const decided = {
      all_success: good === mix.length ? 'QUEUED' : unmet,
      none_failed: bad === 0 ? 'QUEUED' : unmet,
      at_least_one_success: good > 0 ? 'QUEUED' : unmet,
      all_done: 'QUEUED',
      at_least_one_failed: bad > 0 ? 'QUEUED' : 'EXCLUDED',
      all_failed: bad === mix.length ? 'QUEUED' : 'EXCLUDED',
    }[runIf];
    const isSettled = pending === 0 || (bad > 0 && ['all_success', 'none_failed'].includes(runIf));
    const parents = mix.map((state, index) => task(`p${index}`, state));
    const child = task('child', 'BLOCKED', { runIf, dependsOn: parents.map(({ key }) => key) });
    expect(nextStates([...parents, child]).get('child'), mix.join()).toBe(isSettled ? decided : undefined);
  }
});

it.each(RUN_IF)('runs no task with %s whose condition had the other outcome, or none', (runIf) => {
  const child = task('child', 'BLOCKED', { runIf, dependsOn: ['if'], wants: [{ task: 'if', outcome: true }] });
  const after = (state: string, outcome: boolean | null) =>
    nextStates([task('if', state, { outcome }), child]).get('child');
  expect([after('SUCCESS', false), after('EXCLUDED', true), after('FAILED', null)]).toEqual([
    'EXCLUDED',
    'EXCLUDED',
    'UPSTREAM_FAILED',
  ]);
});

it('starts nothing behind a failed validation that a repair only skipped', () => {
  const gate = task('gate', 'EXCLUDED', { error: { code: 'validation_failed' } });
  expect(nextStates([gate, task('child', 'BLOCKED', { runIf: 'none_failed', dependsOn: ['gate'] })]).get('child')).toBe(
    'UPSTREAM_FAILED',
  );
});

it('keeps a run red where a repair only skipped the validation that had failed', () => {
  expect(
    finalState([
      { state: 'SUCCESS', error: null },
      { state: 'EXCLUDED', error: { code: 'validation_failed', message: '' } },
    ]),
  ).toBe('FAILED');
});
