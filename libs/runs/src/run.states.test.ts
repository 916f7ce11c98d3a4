import { reachable } from '@tidegate/definitions';
import { expect, it } from 'vitest';
import { RUN_MOVES, TASK_MOVES } from './run.states.js';

it.each([
  ['run', RUN_MOVES, 'QUEUED', 'SUCCESS'],
  ['task', TASK_MOVES, 'BLOCKED', 'SUCCESS'],
])(
  'can reach every state of a %s from its first, and success from every one that ran',
  (_, moves: any, first, last) => {
    const from = (state: string) => reachable([state], (each) => moves[each]);
    expect([...from(first)].sort()).toEqual(Object.keys(moves).sort());
    expect(Object.keys(moves).filter((state) => state !== 'SKIPPED' && !from(state).has(last))).toEqual([]);
  },
);
