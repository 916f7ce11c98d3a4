export { HEALTH_STATUSES } from './health.policy.js';
export { HealthReader, type TableHealth } from './health.reader.js';
export { MonitoringModule } from './monitoring.module.js';
export { pullBackNotices, raiseNotice } from './notice.store.js';
export { QualityMonitor } from './quality.monitor.js';
export { pagesOfRuleResults, passRates, sampleLastFailedRows, renameInResults } from './result.store.js';
export { type RuleTrend, summarize } from './rule.trend.js';
