import { api, named } from '../../api/client';
import { Quiet, Section, To } from '../../components/layout';
import { List } from '../../components/lists';
import { Loaded } from '../../components/states';
import { shortName } from '../../format';
import { to } from '../../links';

/** Each column of a table, with the columns whose values go into it. An input's name leads on to its own columns. */
export function ColumnLineage({ table, tables }: { table: string; tables: readonly string[] }) {
  const query = api.useQuery('get', '/api/v1/tables/{name}/columns', named(table));
  return (
    <Section
      title="Where its columns come from"
      aside={<Quiet>Columns that only filter or join the rows are left out.</Quiet>}
    >
      <Loaded query={query}>
        {({ items }) => (
          <List
            label="Column lineage"
            items={items}
            columns={[
              { title: 'Column', cell: ({ column }) => <code>{column}</code> },
              {
                title: 'Is',
                cell: ({ from }) =>
                  from.length === 0 ? '–' : from.every(({ is_copy }) => is_copy) ? 'Copied' : 'Computed',
              },
              {
                title: 'From',
                kind: 'prose',
                cell: ({ from }) =>
                  from.map(({ source, column }) => (
                    <div key={`${source} ${column}`}>
                      <code>{column}</code> of{' '}
                      {tables.includes(source) ? (
                        <To href={`${to.table(source)}?tab=lineage`} fz="sm" td="underline">
                          {shortName(source)}
                        </To>
                      ) : (
                        source
                      )}
                    </div>
                  )),
              },
            ]}
          />
        )}
      </Loaded>
    </Section>
  );
}
