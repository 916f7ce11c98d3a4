import { api, PAGED, type Schemas } from '../api/client';
import { CodeBlock, Page, Section, To } from '../components/layout';
import { List, Pager } from '../components/lists';
import { Empty, Loaded } from '../components/states';
import { At } from '../components/time';
import { shortName } from '../format';
import { to, useView } from '../links';

const PAGES = new Map(
  Object.entries({
    run: to.run,
    backfill: to.backfill,
    job: to.job,
    rule: to.rule,
    table: to.table,
    quarantine: to.quarantine,
  }),
);

function Subject({ entry: { action, subject } }: { entry: Schemas['AuditEntry'] }) {
  const href = /\.(delete|drop)$/.test(action) ? undefined : PAGES.get(action.split('.')[0] ?? '')?.(subject);
  return href ? <To href={href}>{shortName(subject)}</To> : subject;
}

function Details({ entry: { details } }: { entry: Schemas['AuditEntry'] }) {
  if (Object.keys(details).length === 0) return null;
  return (
    <details>
      <summary>Show</summary>
      <CodeBlock label="Details">{JSON.stringify(details, null, 2)}</CodeBlock>
    </details>
  );
}

export function AuditPage() {
  const { cursor } = useView();
  const log = api.useQuery('get', '/api/v1/audit', { params: { query: { limit: 50, cursor } } }, PAGED);
  return (
    <Page title="Audit log" about="Who changed what, when and why, newest first.">
      <Section>
        <Loaded query={log}>
          {({ items, next_cursor }) => (
            <>
              {items.length === 0 ? (
                <Empty title="Nothing has been changed yet" />
              ) : (
                <List
                  label="The audit log"
                  items={items}
                  columns={[
                    { title: 'When', cell: ({ at }) => <At time={at} /> },
                    { title: 'Who', cell: ({ actor }) => actor },
                    { title: 'Action', cell: ({ action }) => <code>{action}</code> },
                    { title: 'Subject', cell: (entry) => <Subject entry={entry} /> },
                    { title: 'Reason', kind: 'prose', cell: ({ reason }) => reason },
                    { title: 'Details', cell: (entry) => <Details key={entry.id} entry={entry} /> },
                  ]}
                />
              )}
              <Pager next={next_cursor} />
            </>
          )}
        </Loaded>
      </Section>
    </Page>
  );
}
