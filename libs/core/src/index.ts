export * from './clock.js';
export * from './errors.js';
export * from './limits.js';
export * from './names.js';
export * from './secrets.js';
export * from './settings.js';
export * from './package.files.js';
