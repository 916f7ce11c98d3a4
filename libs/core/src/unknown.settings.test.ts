import { expect, it } from 'vitest';
import { readSettings } from './settings.js';

const warningsFor = (name: string, value = 'hunter2') => readSettings('.', { [name]: value }).warnings;

it.each([
  ['TIDEGATE_DATABSE_URL', 'TIDEGATE_DATABASE_URL'],
  ['TIDEGATE_DATA_ROOT', 'TIDEGATE_DATA_ROOTS'],
  ['TIDEGATE_CONCURRENCY', 'TIDEGATE_WORKER_CONCURRENCY'],
  ['TIDEGATE_SECRETS_HOOK', 'TIDEGATE_SECRET_HOOK'],
  ['tidegate_lake', 'TIDEGATE_LAKE'],
])('warns of %s, without its value', (name, meant) => {
  expect(warningsFor(name)).toEqual([`${name} is not a setting, and has no effect. Did you mean ${meant}?`]);
});

it.each([
  ['TIDEGATE_LAKE', 'lake'],
  ['TIDEGATE_TARGET', 'prod'],
  ['TIDEGATE_SECRET_HOOK', 'x'],
  ['TIDEGATE_PARAM_REGION', 'emea'],
  ['TIDEGATE_API_SERVICE_HOST', 'x'],
  ['TIDEGATE_API_PORT', 'tcp://x:7433'],
])('does not warn of %s', (name, value) => {
  expect(warningsFor(name, value)).toEqual([]);
});
