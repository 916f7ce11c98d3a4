import { Container } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { lazy, Suspense, useState } from 'react';
import { Redirect, Route, Switch, useLocation } from 'wouter';
import { decodePart } from './address';
import { SESSION } from './api/client';
import { IdentityContext, useRights } from './api/session';
import { CrashGuard } from './components/crash.guard';
import { Page, Section } from './components/layout';
import { Shell } from './components/shell';
import { Empty, Loaded, Loading } from './components/states';
import { useIsOthersView } from './links';
import { AlertsPage } from './pages/alerts.page';
import { AuditPage } from './pages/audit.page';
import { BackfillPage } from './pages/backfill/backfill.page';
import { OverviewPage } from './pages/overview.page';
import { QuarantinePage } from './pages/quarantine/quarantine.page';
import { QuarantinesPage } from './pages/quarantine/quarantines.page';
import { RulePage } from './pages/rules/rule.page';
import { RulesPage } from './pages/rules/rules.page';
import { RunPage } from './pages/run/run.page';
import { SignInPage } from './pages/sign-in.page';
import { EvidencePage } from './pages/table/evidence.page';
import { TablesPage } from './pages/table/tables.page';

// The libraries for charts and the editor are large, and the page that an alert opens needs neither.
const JobPage = lazy(() => import('./pages/job/job.page'));
const QualityPage = lazy(() => import('./pages/quality.page'));
const QueryPage = lazy(() => import('./pages/query/query.page'));
const TablePage = lazy(() => import('./pages/table/table.page'));

function Pages() {
  const [[path], { administers }] = [useLocation(), useRights()];
  if (useIsOthersView()) return <Redirect to={path} replace />;
  return (
    <CrashGuard key={path}>
      <Suspense fallback={<Loading />}>
        <Switch>
          <Route path="/" component={OverviewPage} />
          <Route path="/jobs/:name">{({ name }) => <JobPage name={decodePart(name)} />}</Route>
          <Route path="/runs/:id">{({ id }) => <RunPage id={decodePart(id)} />}</Route>
          <Route path="/backfills/:id">{({ id }) => <BackfillPage id={decodePart(id)} />}</Route>
          <Route path="/quality" component={QualityPage} />
          <Route path="/rules" component={RulesPage} />
          <Route path="/new-rule">{() => (administers ? <RulePage /> : <Redirect to="/rules" replace />)}</Route>
          <Route path="/rules/:name">{({ name }) => <RulePage name={decodePart(name)} />}</Route>
          <Route path="/tables" component={TablesPage} />
          <Route path="/tables/:name">{({ name }) => <TablePage name={decodePart(name)} />}</Route>
          <Route path="/tables/:name/evidence">{({ name }) => <EvidencePage table={decodePart(name)} />}</Route>
          <Route path="/quarantine" component={QuarantinesPage} />
          <Route path="/quarantine/:name">{({ name }) => <QuarantinePage table={decodePart(name)} />}</Route>
          <Route path="/query" component={QueryPage} />
          <Route path="/alerts" component={AlertsPage} />
          <Route path="/audit" component={AuditPage} />
          <Route>
            <Page title="No such page">
              <Section>
                <Empty title="There is nothing at this address">Check the link, or choose a page from the menu.</Empty>
              </Section>
            </Page>
          </Route>
        </Switch>
      </Suspense>
    </CrashGuard>
  );
}

export function App({ linkProblem }: { linkProblem: unknown }) {
  const session = useQuery(SESSION);
  const identity = session.data?.identity;
  const [wasSignedIn, setWasSignedIn] = useState(false);
  if (identity && !wasSignedIn) setWasSignedIn(true);
  if (identity) {
    return (
      <IdentityContext value={identity}>
        <Shell>
          <Pages />
        </Shell>
      </IdentityContext>
    );
  }
  return (
    <Container component="main" size={420} pt="18vh">
      <Loaded query={session}>
        {({ sso }) => <SignInPage linkProblem={linkProblem} wasSignedIn={wasSignedIn} hasProvider={sso} />}
      </Loaded>
    </Container>
  );
}
