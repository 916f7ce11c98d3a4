export { clockAheadMs } from './database.clock.js';
export { appliedMigrations, dumpedTables, dumpRows, loadRows } from './database.dump.js';
export { DatabaseModule, RESTORE } from './database.module.js';
export { Database, type Restore } from './database.js';
export { tlsAdviceFor, toDriverUrl } from './database.url.js';
export { noteDuty, sampleDutyTimes, secondsSinceDuty } from './duty.store.js';
export {
  hasLake,
  INSTALLATION_ID,
  isAdminTokenHash,
  noteLake,
  readInstallation,
  renewInstallation,
  setFirstAdminToken,
} from './installation.store.js';
export { type Page, pageOfList, type PageRequest, toPage } from './page.js';
export { type PagerFilter, pagesOf, type RecordSource } from './record.pager.js';
export { isAmong, type MetricSample, readableJson, type Row, Sql } from './sql.js';
export { exposedTables, revocationFor } from './web.roles.js';
export { renameIn, type NamingColumns, withNewName } from './renaming.js';
