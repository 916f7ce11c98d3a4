export * from './alert.courier.js';
export * from './delivery.store.js';
