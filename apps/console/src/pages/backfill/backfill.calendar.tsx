import { Group, Stack, Title } from '@mantine/core';
import type { Schemas } from '../../api/client';
import { StatusCell } from '../../components/status';
import { to } from '../../links';

type BackfillRun = Schemas['Backfill']['runs'][number];

const WEEKDAYS = ['Mo', 'Tu', 'We', 'Th', 'Fr', 'Sa', 'Su'];
const MONTH_NAME = new Intl.DateTimeFormat('en', { month: 'long', year: 'numeric', timeZone: 'UTC' });

/** `month` is written as 2026-01. */
function Month({ month, runs }: { month: string; runs: BackfillRun[] }) {
  const first = new Date(`${month}-01`);
  const length = new Date(Date.UTC(first.getUTCFullYear(), first.getUTCMonth() + 1, 0)).getUTCDate();
  const firstColumn = first.getUTCDay() || 7;
  return (
    <Stack gap={6} role="group" aria-label={MONTH_NAME.format(first)}>
      <Title order={3}>{MONTH_NAME.format(first)}</Title>
      <div className="calendar">
        {WEEKDAYS.map((weekday) => (
          <span key={weekday}>{weekday}</span>
        ))}
        {Array.from({ length }, (_, index) => index + 1).map((day) => {
          const run = runs.find(({ run_date }) => Number(run_date.slice(-2)) === day);
          return (
            <span key={day} style={day === 1 ? { gridColumnStart: firstColumn } : undefined}>
              {day}
              {run && <StatusCell state={run.state} href={run.id ? to.run(run.id) : undefined} about={run.run_date} />}
            </span>
          );
        })}
      </div>
    </Stack>
  );
}

/** Each date's state, which leads to its run. */
export function BackfillCalendar({ runs }: { runs: BackfillRun[] }) {
  const months = [...new Set(runs.map(({ run_date }) => run_date.slice(0, 7)))];
  return (
    <Group align="flex-start" gap="xl">
      {months.map((month) => (
        <Month key={month} month={month} runs={runs.filter(({ run_date }) => run_date.startsWith(month))} />
      ))}
    </Group>
  );
}
