export { makeStateFolder } from './startup/storage.js';
export { probeAlone } from './startup/lone.prober.js';
export type { Applied } from './http/definition.writer.js';
export { runUntilSignal } from './startup/process.runner.js';
export { type Roles, type Server, type ServerOptions, startServer } from './startup/server.js';
export type { ProblemDetails } from './http/problem.filter.js';
export type { TableDetail } from './http/quality.schemas.js';
export type { TableView } from './http/response.schemas.js';
