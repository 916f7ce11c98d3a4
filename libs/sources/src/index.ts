export * from './data.roots.js';
export * from './file.layout.js';
export * from './file.ledger.js';
export * from './file.lister.js';
