import { checkProject } from '@tidegate/definitions';
import { expect, it } from 'vitest';
import { datesOfBackfill } from './backfill.policy.js';

const NOW = new Date('2026-04-01T12:00:00Z');

function datesOf(schedule: string, from: string, to: string): string[] {
  const yaml = `name: test\njobs: { job: { schedule: ${schedule}, tasks: { step: { condition: 'true' } } } }`;
  const job = checkProject({ 'tidegate.yml': yaml }, {}).definitions.jobs.get('job')!;
  return datesOfBackfill(job, { from, to }, NOW);
}

it("has only the dates on which the schedule has a slot, in the schedule's own time zone", () => {
  for (const timezone of ['Pacific/Kiritimati', 'UTC', 'Pacific/Pago_Pago'])
    expect(datesOf(`{ cron: '30 0 * * 1', timezone: ${timezone} }`, '2026-03-01', '2026-03-10')).toEqual([
      '2026-03-02',
      '2026-03-09',
    ]);
});

it('has each date once, however many slots it has, and also where the clocks change', () => {
  for (const cron of ['* * * * *', '30 2 * * *'])
    expect(datesOf(`{ cron: '${cron}', timezone: Europe/Berlin }`, '2026-03-28', '2026-03-30')).toEqual([
      '2026-03-28',
      '2026-03-29',
      '2026-03-30',
    ]);
});

it('says how to run a date on which the schedule has no slot', () => {
  expect(() => datesOf("{ cron: '0 2 * * 1' }", '2026-03-03', '2026-03-04')).toThrow('--date 2026-03-03');
});
