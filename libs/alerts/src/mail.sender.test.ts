import { expect, it } from 'vitest';
import { greetingName } from './mail.sender.js';

it.each([
  ['etl.example.org', 'tidegate@example.com', 'etl.example.org'],
  ['3f2a9c1b7d4e', 'tidegate@example.com', 'example.com'],
  ['worker', 'daten@bücher.example', 'xn--bcher-kva.example'],
])('greets a mail server with a full name, on the machine %s', (machine, from, name) => {
  expect(greetingName(machine, from)).toBe(name);
});
