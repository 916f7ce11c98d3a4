export { Database, type Sql } from './database.js';
export { readInstallation } from './installation.js';
export * from './page.js';
export type { DatabaseLocation, Restore } from './database.js';
export { appliedMigrations, dumpedTables, dumpRows, loadRows } from './database.dump.js';
export * from './duty.record.js';
