import { describe, expect, it } from 'vitest';
import { afterFailure, divideBatch, MAX_DELIVERIES } from './delivery.policy.js';
import type { Rejection } from './rejection.js';

const file = (path: string, sha256 = path, isFromThisRun = false) => ({ path, sha256, origin: '1', isFromThisRun });
const rejection = (run_id: string, ...files): Rejection => ({
  ...{ run_id, run_date: '2026-01-01', state: 'rejected', rules: [], files },
  ...{ rows: 1, rows_seen: 1, arrivals: [] },
});
const namesIn = (standing: Rejection[], files, runId = 'later', takesLateFiles = true) =>
  divideBatch(standing, { files, hasUntracedRows: false, hasRetractions: false }, runId, takesLateFiles).map(
    (delivery) => delivery.files?.map(({ path, sha256 }) => `${path}:${sha256}`),
  );

describe('a batch is divided', () => {
  it('so that a new load under a rejected name is a new delivery, while the rejected content is still there', () => {
    const standing = [rejection('first', file('daily', 'monday'))];
    expect(namesIn(standing, [file('daily', 'monday'), file('daily', 'tuesday')])).toEqual([
      ['daily:monday'],
      ['daily:tuesday'],
    ]);
  });

  it('so that a file that was mended or moved stays with its delivery', () => {
    const standing = [rejection('first', file('a', 'bad'), file('b', 'worse'))];
    expect(namesIn(standing, [file('a', 'good'), file('c', 'worse'), file('d')])).toEqual([
      ['a:good', 'c:worse'],
      ['d:d'],
    ]);
  });

  it("so that only a repair's own late files join its delivery, and none after a waiver", () => {
    const standing = [rejection('first', file('a'))];
    const files = [file('a'), file('other'), file('late', 'late', true)];
    expect(namesIn(standing, files, 'first')).toEqual([['a:a', 'late:late'], ['other:other']]);
    expect(namesIn(standing, files, 'first', false)).toEqual([['a:a'], ['other:other', 'late:late']]);
  });
});

it('keeps no more deliveries than the limit, and forgets no file', () => {
  let standing: Rejection[] = [];
  const files: ReturnType<typeof file>[] = [];
  for (let night = 0; night < MAX_DELIVERIES + 10; night++) {
    files.push(file(`night ${night}`));
    const judged = divideBatch(
      standing,
      { files, hasUntracedRows: false, hasRetractions: false },
      `run ${night}`,
      true,
    ).map((delivery) => ({
      ...delivery,
      ...{ rowsIn: delivery.files!.length, violations: [], waived: [], quarantinedFor: [], hasSparedRows: false },
      broken: delivery.files!.includes(files[0]!) ? [{ name: 'ok', text: 'true' } as any] : [],
    }));
    standing = afterFailure(standing, judged, { run_id: `run ${night}`, run_date: '2026-01-01' }, () => false);
  }
  expect(standing).toHaveLength(MAX_DELIVERIES);
  expect(standing.flatMap((each) => each.files)).toHaveLength(files.length);
  expect(standing.filter(({ state }) => state === 'rejected')).toMatchObject([{ files: [{ path: 'night 0' }] }]);
});
