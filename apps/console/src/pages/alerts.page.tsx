import { Button, Group, NativeSelect, Text } from '@mantine/core';
import { Bell } from 'lucide-react';
import { useState } from 'react';
import { api, LIVE, PAGED, refresh, type Schemas } from '../api/client';
import { useRights } from '../api/session';
import { Page, Section, To } from '../components/layout';
import { List, Pager } from '../components/lists';
import { Empty, Loaded, Notice, Problem } from '../components/states';
import { Status } from '../components/status';
import { At } from '../components/time';
import { words } from '../format';
import { to, useView } from '../links';
import { type Dismissal, DismissDialog } from './dismiss.dialog';

const STATES = ['PENDING', 'DELIVERED', 'FAILED', 'DISMISSED'] as const;

const subjectOf = ({ run_id, task, dataset, job }: Schemas['Alert']) =>
  run_id ? to.run(run_id, task) : dataset ? to.table(dataset) : to.job(job);

export function AlertsPage() {
  const [{ oneOf, set, cursor }, { operates }] = [useView(), useRights()];
  const state = oneOf('state', STATES);
  const alerts = api.useQuery(
    'get',
    '/api/v1/alerts',
    { params: { query: { state, limit: 50, cursor } } },
    { ...LIVE, ...PAGED },
  );
  const [dismissal, setDismissal] = useState<Dismissal>();
  const resend = api.useMutation('post', '/api/v1/alerts/{id}/resend', { onSettled: refresh });
  const choices = [{ value: '', label: 'All deliveries' }, ...STATES.map((value) => ({ value, label: words(value) }))];
  return (
    <Page
      title="Alerts"
      about="Each alert, once for each destination, newest first."
      actions={
        <NativeSelect
          aria-label="State"
          data={choices}
          value={state ?? ''}
          onChange={({ target }) => set({ state: target.value })}
        />
      }
    >
      <Problem error={resend.error} />
      {resend.data && <Notice tone="good">It is on its way to {resend.data.items[0]?.destination} again.</Notice>}
      <Section>
        <Loaded query={alerts}>
          {({ items, next_cursor }) => (
            <>
              {items.length === 0 ? (
                <Empty icon={Bell} title={state ? 'No delivery is in that state' : 'No alerts so far'}>
                  A job sends the events that are listed under its <code>alerts</code>.
                </Empty>
              ) : (
                <List
                  label="Alerts"
                  items={items}
                  columns={[
                    { title: 'When', cell: ({ alert }) => <At time={alert.at} /> },
                    { title: 'Event', cell: ({ event }) => words(event) },
                    {
                      title: 'Summary',
                      kind: 'prose',
                      cell: ({ alert }) => (
                        <>
                          <To href={subjectOf(alert)}>{alert.summary}</To>
                          {alert.outer_run && (
                            <Text size="xs" c="dimmed">
                              Part of{' '}
                              <To href={to.run(alert.outer_run.id, alert.outer_run.task)}>
                                a run of {alert.outer_run.job}
                              </To>
                            </Text>
                          )}
                        </>
                      ),
                    },
                    { title: 'To', cell: ({ destination }) => destination },
                    {
                      title: 'Delivery',
                      kind: 'prose',
                      cell: (delivery) => (
                        <>
                          <Status state={delivery.state} />
                          {delivery.last_error && (
                            <Text size="xs" c="dimmed">
                              Try {delivery.tries}: {delivery.last_error}
                            </Text>
                          )}
                        </>
                      ),
                    },
                    operates && {
                      title: 'Actions',
                      kind: 'actions',
                      cell: ({ alert_id: id, destination, alert, state: delivery }) => (
                        <Group gap={6} justify="flex-end" wrap="nowrap">
                          {(delivery === 'PENDING' || delivery === 'FAILED') && (
                            <Button
                              size="compact-sm"
                              fz="xs"
                              variant="default"
                              onClick={() => setDismissal({ destination, alert })}
                            >
                              Dismiss…
                            </Button>
                          )}
                          <Button
                            size="compact-sm"
                            fz="xs"
                            variant="default"
                            onClick={() => resend.mutate({ params: { path: { id } }, body: { destination } })}
                          >
                            Resend
                          </Button>
                        </Group>
                      ),
                    },
                  ]}
                />
              )}
              <Pager next={next_cursor} />
            </>
          )}
        </Loaded>
      </Section>
      {dismissal && <DismissDialog {...dismissal} onClose={() => setDismissal(undefined)} />}
    </Page>
  );
}
