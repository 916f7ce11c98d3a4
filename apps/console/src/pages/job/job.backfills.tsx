import { api, LIVE } from '../../api/client';
import { Section, To } from '../../components/layout';
import { List } from '../../components/lists';
import { Status } from '../../components/status';
import { At } from '../../components/time';
import { to } from '../../links';
import { BackfillProgress } from '../backfill/backfill.progress';

/** The job's newest backfills. It shows nothing where it has had none. */
export function JobBackfills({ job }: { job: string }) {
  const { data } = api.useQuery('get', '/api/v1/backfills', { params: { query: { job, limit: 5 } } }, LIVE);
  if (!data?.items.length) return null;
  return (
    <Section title="Newest backfills">
      <List
        label="Backfills"
        items={data.items}
        columns={[
          { title: 'Dates', cell: ({ id, from, to: last }) => <To href={to.backfill(id)}>{`${from} to ${last}`}</To> },
          { title: 'State', cell: ({ state }) => <Status state={state} /> },
          { title: 'Progress', cell: ({ progress }) => <BackfillProgress {...progress} /> },
          { title: 'Started', cell: ({ created_at }) => <At time={created_at} /> },
        ]}
      />
    </Section>
  );
}
