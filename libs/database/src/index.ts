export { Database, type Sql } from './database.js';
export { readInstallation } from './installation.js';
export * from './page.js';
