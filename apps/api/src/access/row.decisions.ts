/**
 * How each route deals with a caller who has `tables` or `passed_only`. The routes are named by their handlers, which
 * are their `operationId`s. A route that isn't here refuses such callers, and fails a test.
 */
const ROUTES_BY_DECISION = {
  /** Its answer never has the value of a row. */
  none: [
    'listPipelines',
    'getPipeline',
    'listJobs',
    'getJob',
    'listDestinations',
    'getDestination',
    'pauseJob',
    'resumeJob',
    'listMissedSlots',
    'pausePipeline',
    'resumePipeline',
    'listRules',
    'getRule',
    'listRuleVersions',
    'listRunEvents',
    'getTaskSource',
    'startBackfill',
    'listBackfills',
    'getBackfill',
    'cancelBackfill',
    'repairBackfill',
    'listTables',
    'listViews',
    'getTable',
    'listVersions',
    'getLineage',
    'listColumnLineage',
    'listDays',
    'retractFile',
    'rewindTable',
    'dropTable',
    'listErasures',
    'getErasure',
    'listPassRates',
    'getQualitySummary',
    'listDropped',
    'listHealth',
    'testDestination',
    'listTokens',
    'revokeToken',
    'getSession',
    'signIn',
    'signOut',
    'startSignOn',
    'finishSignOn',
    'redeemLogin',
    'endLogin',
    'signOutPerson',
    'listWorkers',
    'getJobGraph',
    'listJobHistory',
    'runUpkeep',
    'verifyLake',
    'listHolds',
    'addHold',
    'releaseHold',
    'health',
    'readiness',
    'getMetrics',
    'examine',
  ],
  /** Its handler asks the caller's `RowAccess`, and leaves out or refuses what that forbids. */
  asks: [
    'query',
    'tryRule',
    'preview',
    'diff',
    'inputs',
    'startRun',
    'listRuns',
    'getRun',
    'repairRun',
    'cancelRun',
    'getOverview',
    'listAlerts',
    'resendAlert',
    'dismissAlert',
    'dismissDestinationAlerts',
    'getEvidence',
    'listAudit',
  ],
  /** It shows or counts rows of the table in its path, whether or not they have passed. The guard checks that table. */
  table: ['listQuarantine', 'exportQuarantine', 'replayQuarantine', 'discardQuarantine', 'correctRows', 'eraseRows'],
  /** It can show any row, or give a way to one. The guard refuses it, except for a deploy's dry run, which `asks`. */
  refused: [
    'listTaskLogs',
    'getBackup',
    'createToken',
    'deployProject',
    'putPipeline',
    'deletePipeline',
    'putJob',
    'deleteJob',
    'putDestination',
    'deleteDestination',
    'putRule',
    'deleteRule',
  ],
} as const;

export type RowDecision = keyof typeof ROUTES_BY_DECISION;

const DECISIONS = new Map<string, RowDecision>(
  Object.entries(ROUTES_BY_DECISION).flatMap(([decision, routes]) =>
    routes.map((route) => [route, decision as RowDecision] as const),
  ),
);

export function rowDecisionOf(handler: string): RowDecision | undefined {
  return DECISIONS.get(handler);
}
