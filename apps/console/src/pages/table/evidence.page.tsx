import { useEffect } from 'react';
import { api } from '../../api/client';
import { Page } from '../../components/layout';
import { Loaded, Loading } from '../../components/states';
import { shortName } from '../../format';
import { to, useView } from '../../links';

/** The server sends a refused link to evidence here. It shows the problem or, once there is none, goes on to the evidence. */
export function EvidencePage({ table }: { table: string }) {
  const { get } = useView();
  const version = get('version') === undefined ? undefined : Number(get('version'));
  const as_of = get('as_of');
  const evidence = api.useQuery('get', '/api/v1/tables/{name}/evidence', {
    params: { path: { name: table }, query: { version, as_of } },
  });
  const found = evidence.data && to.evidence(evidence.data.table, evidence.data.version);
  useEffect(() => {
    if (found) location.replace(found);
  }, [found]);
  return (
    <Page title="Evidence" parent={{ href: to.table(table), label: shortName(table) }}>
      <Loaded query={evidence}>{() => <Loading />}</Loaded>
    </Page>
  );
}
