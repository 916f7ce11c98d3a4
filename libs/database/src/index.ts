export { appliedMigrations, dumpRows, dumpedTables, loadRows } from './database.dump.js';
export { Database } from './database.js';
export type { DatabaseLocation, Restore } from './database.js';
export { tlsAdviceFor, toDriverUrl } from './database.url.js';
export * from './duty.record.js';
export { readInstallation } from './installation.js';
export * from './page.js';
export { isAmong, readableJson, type Sql } from './sql.js';
export { exposedTables, revocationFor } from './web.roles.js';
