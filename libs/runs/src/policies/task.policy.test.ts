import { RUN_IF } from '@tidegate/definitions';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { isActive, TASK_STATES } from '../run.states.js';
import { finalState, nextStates, readiedAmong } from './task.policy.js';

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

it('readies after a success just what a look at the whole run would, or asks for that look', () => {
  const node = fc.record({
    parents: fc.subarray([0, 1, 2, 3, 4, 5]),
    runIf: fc.constantFrom(...RUN_IF),
    leftOut: fc.nat(9).map((n) => n === 0),
    wanted: fc.constantFrom(undefined, undefined, true, false),
    ends: fc.constantFrom('SUCCESS', 'SUCCESS', 'SUCCESS', 'FAILED'),
    outcome: fc.boolean(),
    turn: fc.nat(),
  });
  const property = fc.property(fc.array(node, { minLength: 2, maxLength: 7 }), (nodes) => {
    const tasks = nodes.map(({ parents, wanted, ...rest }, index) => {
      const dependsOn = parents.filter((parent) => parent < index).map(String);
      const wants = wanted === undefined ? [] : dependsOn.slice(0, 1).map((key) => ({ task: key, outcome: wanted }));
      return task(String(index), 'BLOCKED', { ...rest, dependsOn, wants });
    });
    for (let ended; ;) {
      const changes = nextStates(tasks);
      if (ended?.state === 'SUCCESS') {
        const waits = ({ dependsOn }) => dependsOn.some((key) => isActive(tasks[key].state));
        const free = tasks.filter(
          (each) => each.dependsOn.includes(ended.key) && (each.leftOut || (each.state === 'BLOCKED' && !waits(each))),
        );
        const ready = readiedAmong([
          ...new Set(free.flatMap((each) => [each, ...each.dependsOn.map((key) => tasks[key])])),
        ]);
        if (ready) expect(ready.map((key) => [key, 'QUEUED'])).toEqual([...changes]);
      }
      for (const [key, state] of changes) tasks[key].state = state;
      [ended] = tasks.filter(({ state }) => state === 'QUEUED').sort((a, b) => a.turn - b.turn);
      if (!ended) return;
      ended.state = ended.ends;
    }
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
