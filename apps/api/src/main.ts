import { readSettings } from '@tidegate/core';
import { runUntilSignal } from '@tidegate/server';

await runUntilSignal(readSettings('.', process.env), { api: true, worker: false, schedules: true });
