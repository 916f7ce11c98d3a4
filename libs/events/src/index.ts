export * from './alert.js';
export * from './alert.outbox.js';
export * from './audit.log.js';
export * from './event.log.js';
