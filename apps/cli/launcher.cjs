#!/usr/bin/env node
// Each running query of DuckDB holds one of Node's helper threads, which files and name look-ups need too. Their number
// is fixed at their first use, and loading an ES module is one. So this file is CommonJS.
const { env } = globalThis.process;
env.UV_THREADPOOL_SIZE ??= String(48 + (Number(env.TIDEGATE_WORKER_CONCURRENCY) || 4));
void import('./cli.js');
