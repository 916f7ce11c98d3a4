export * from './attempt.queue.js';
export * from './queue.connection.js';
