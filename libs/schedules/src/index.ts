export * from './continuous.driver.js';
export * from './deadline.watcher.js';
export * from './file.watcher.js';
export * from './schedule.control.js';
export * from './scheduler.js';
export { examineSchedules } from './schedule.rewinder.js';
