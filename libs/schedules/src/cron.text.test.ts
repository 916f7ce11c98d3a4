import { expect, it } from 'vitest';
import { describeCron } from './cron.text.js';

it.each([
  ['0 2 13 * 5', 'At 02:00, on day 13 of the month, or on Friday'],
  ['0 2 1,2,3 3 1,5', 'At 02:00, on day 1, 2, and 3 of the month, or on Monday and Friday, only in March'],
  ['0 0 2 1-7 * 1-5', 'At 02:00, between day 1 and 7 of the month, or Monday through Friday'],
  ['0 2 L * 5#2', 'At 02:00, on the last day of the month, or on the second Friday of the month'],
  ['0 2 */1 * 5', 'At 02:00, every day'],
  ['0 2 * * 5', 'At 02:00, only on Friday'],
])('says when %s fires', (cron, words) => {
  expect(describeCron(cron)).toBe(words);
});
